"""The version gate's quick path: the contract's models, compiled to check plain dictionaries.

It builds no model and seldom calls Python, so it is several times as fast. It only ever says yes:
what it refuses goes to the models, which pass it after all or explain what is wrong. So it may be
stricter than they are, and must never be laxer. It refuses whatever it cannot translate.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from pydantic_core import CoreConfig, SchemaValidator, core_schema

from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.versions import MAY_GROW

_Schema = Any  # One of pydantic-core's, which are dictionaries.

_STRICT = CoreConfig(strict=True)
_NOTHING = core_schema.is_instance_schema(type("Nothing", (), {}))


@cache
def quick_gate() -> SchemaValidator:
    """It passes only an event of format version 1 in which this release knows every word."""
    commands = {kind: _translated(m.__pydantic_core_schema__) for kind, m in COMMAND_MODELS.items()}
    command = core_schema.tagged_union_schema(commands, "type")
    events = {kind: _translated(m.__pydantic_core_schema__) for kind, m in EVENT_MODELS.items()}
    for event in events.values():
        event["fields"]["command"]["schema"] = command
        event["fields"]["v"]["schema"] = core_schema.int_schema(ge=1, le=1)
    return SchemaValidator(core_schema.tagged_union_schema(events, "type"), _STRICT)


def _translated(schema: _Schema, known: dict[str, _Schema] | None = None) -> _Schema:
    known = known or {}
    match schema["type"]:
        case "str" | "int" | "bool" | "literal":
            return schema
        case "definitions":
            return _translated(schema["schema"], {e["ref"]: e for e in schema["definitions"]})
        case "definition-ref":
            return _translated(known[schema["schema_ref"]], known)
        case "model":
            fields = sorted(schema["schema"]["fields"].items())
            members = {name: _member(field["schema"], known) for name, field in fields}
            return core_schema.typed_dict_schema(members, extra_behavior="forbid", config=_STRICT)
        case "function-wrap" if schema["function"]["function"] is MAY_GROW.func:
            return _translated(schema["schema"], known)
        case "function-after" if schema["schema"]["type"] == "str":
            check = partial(_unchanged, schema["function"]["function"])
            return core_schema.no_info_after_validator_function(check, schema["schema"])
        case "nullable" | "list" | "dict":
            parts = {"schema", "items_schema", "keys_schema", "values_schema"} & schema.keys()
            return schema | {part: _translated(schema[part], known) for part in parts}
    return _NOTHING


def _member(schema: _Schema, known: dict[str, _Schema]) -> _Schema:
    if is_optional := schema["type"] == "default":
        schema = schema["schema"]
        schema = schema["schema"] if schema["type"] == "nullable" else schema
    return core_schema.typed_dict_field(_translated(schema, known), required=not is_optional)


def _unchanged(check: Callable[[str], str], text: str) -> str:
    """A model may tidy a value as it checks it, but a reader gets the value that was stored."""
    check(text)
    return text
