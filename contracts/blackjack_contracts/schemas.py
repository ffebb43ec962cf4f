"""JSON Schema for every message, made from the models.

Each message's schema stands alone, with no references, and means the same in draft 2020-12 as in
the draft 7 that AsyncAPI uses.
"""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS, DeadLetter
from blackjack_contracts.fields import Mode
from blackjack_contracts.rules import rules_not_for

Schema = dict[str, Any]


def command_messages() -> dict[str, Schema]:
    messages = {name: _typed(model, "command") for name, model in COMMAND_MODELS.items()}
    _add_rule_checks(messages["open_table"])
    _require_a_change(messages["set_rules"])
    return messages


def event_messages() -> dict[str, Schema]:
    return {name: _typed(model, "event") for name, model in EVENT_MODELS.items()}


def dead_letter_message() -> Schema:
    return schema_of(DeadLetter)


def _has(field: str, value: str) -> Schema:
    described = {"description": f"Where {field} is {value}.", "const": value}
    return {"properties": {field: described}, "required": [field]}


def _typed(model: type[BaseModel], family: str) -> Schema:
    """Make a message's schema, with `type` first and required, though Python fills it in."""
    schema = schema_of(model)
    name = schema["properties"].pop("type")["const"]
    kind = {"description": f"The {family}'s type.", "type": "string", "const": name}
    schema["properties"] = {"type": kind, **schema["properties"]}
    schema["required"] = ["type", *(field for field in schema["required"] if field != "type")]
    return schema


def _add_rule_checks(open_table: Schema) -> None:
    """Add those of the models' checks across fields that JSON Schema can express."""

    def rules_of(mode: Mode) -> Schema:
        unset = {"description": "For the other game.", "type": "null"}
        absent = dict.fromkeys(rules_not_for(mode), unset)
        own = {"description": "This game's rules.", "properties": absent}
        return {"properties": {"rules": own}}

    open_table["if"] = _has("mode", "single")
    open_table["then"], open_table["else"] = rules_of("single"), rules_of("live")


def _require_a_change(set_rules: Schema) -> None:
    no_unset = {"description": "No rule is taken away.", "type": "null"}
    rules = {"description": "Needed without `unset`.", "type": "object"}
    set_rules["if"] = {"properties": {"unset": no_unset}}
    set_rules["then"] = {"properties": {"rules": rules}, "required": ["rules"]}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        """Refuse keys that don't match the pattern. pydantic's own schema lets them through."""
        made = super().dict_schema(schema)
        for pattern, values in made.pop("patternProperties", {}).items():
            made["propertyNames"] = made.get("propertyNames", {}) | {"pattern": pattern}
            made["additionalProperties"] = values
        return made


def schema_of(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=_Generator)
    plain: Schema = _plain(schema, schema.pop("$defs", {}))
    return plain


def _plain(node: Any, definitions: dict[str, Schema]) -> Any:
    """`node` with its references written out, "X or null" as one schema, and prose first."""
    if not isinstance(node, dict):
        return node
    node = dict(node)
    if "$ref" in node:
        return _plain(definitions[node.pop("$ref").rpartition("/")[2]] | node, definitions)
    if "anyOf" in node:
        value, null = node.pop("anyOf")
        value = _plain(value, definitions)
        node = value | {"type": [value["type"], null["type"]]} | node
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
    if node.get("type") == "integer":
        node["format"] = "int64"  # Code generators would choose 32 bits, too few for a time.
    if node.get("default", ...) is None:
        del node["default"]
    for keyword in ("items", "additionalProperties", "propertyNames"):
        if keyword in node:
            node[keyword] = _plain(node[keyword], definitions)
    if fields := node.get("properties"):
        node["properties"] = {name: _plain(field, definitions) for name, field in fields.items()}
    first = [keyword for keyword in ("title", "description", "type") if keyword in node]
    return {keyword: node[keyword] for keyword in (*first, *sorted(node))}
