"""The version gate's quick path: the contract's models, compiled to check plain dictionaries.

It decodes and checks a line in one call, in half the time that parsing and the models take. It only
ever says yes: what it refuses goes to the models, which pass it after all or explain what is wrong.
So it may be stricter than they are, and must never be laxer. It refuses what it cannot translate.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import orjson
from pydantic_core import CoreConfig, SchemaValidator, ValidationError, core_schema

from blackjack.record.lines import LINE_BYTES_MAX
from blackjack_contracts.commands import COMMAND_MODELS
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.fields import Json
from blackjack_contracts.versions import DEFAULTS, MAY_GROW

_Schema = Any  # A schema of pydantic-core, which is a dictionary.

_STRICT = CoreConfig(strict=True)
_NOTHING = core_schema.is_instance_schema(type("Nothing", (), {}))


def quick_event(line: bytes) -> Json | None:
    """The event, if the line is exactly the stored form of one that passes the gate."""
    if len(line) > LINE_BYTES_MAX:
        return None
    try:
        event: Json = _validator().validate_json(line)
    except ValidationError:
        return None
    # The validator drops an unknown field, and the first of two equal keys. This shows either.
    return event if orjson.dumps(event, None, orjson.OPT_SORT_KEYS) == line else None


@cache
def _validator() -> SchemaValidator:
    """It passes only an event of format version 1, with defaults and words that we know."""
    commands = {kind: _translated(m.__pydantic_core_schema__) for kind, m in COMMAND_MODELS.items()}
    command = core_schema.tagged_union_schema(commands, "type")
    events = {kind: _translated(m.__pydantic_core_schema__) for kind, m in EVENT_MODELS.items()}
    for event in events.values():
        event["fields"]["command"]["schema"] = command
        event["fields"]["v"]["schema"] = core_schema.int_schema(ge=1, le=1)
        event["fields"]["defaults"]["schema"] = core_schema.int_schema(ge=1, le=DEFAULTS)
        event["fields"]["seq"]["schema"] = event["fields"]["seq"]["schema"] | {"ge": 1}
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
            fields = sorted(schema["schema"]["fields"].items())  # In the order of a stored event.
            members = {name: _member(field["schema"], known) for name, field in fields}
            return core_schema.typed_dict_schema(members, extra_behavior="ignore", config=_STRICT)
        case "function-wrap" if schema["function"]["function"] is MAY_GROW.func:
            return _translated(schema["schema"], known)
        case "function-after" if schema["schema"]["type"] == "str":
            check = partial(_unchanged, schema["function"]["function"])
            return core_schema.no_info_after_validator_function(check, schema["schema"])
        case "function-after" if schema["schema"]["type"] == "model":
            check = partial(_unchanged, schema["schema"]["cls"].model_validate)
            checked = _translated(schema["schema"], known)
            return core_schema.no_info_after_validator_function(check, checked)
        case "nullable" | "list" | "dict":
            parts = {"schema", "items_schema", "keys_schema", "values_schema"} & schema.keys()
            return schema | {part: _translated(schema[part], known) for part in parts}
    return _NOTHING


def _member(schema: _Schema, known: dict[str, _Schema]) -> _Schema:
    if is_optional := schema["type"] == "default":
        schema = schema["schema"]
        schema = schema["schema"] if schema["type"] == "nullable" else schema
    return core_schema.typed_dict_field(_translated(schema, known), required=not is_optional)


def _unchanged(check: Callable[[Any], object], value: object) -> object:
    """A model may tidy a value as it checks it, but a reader gets the value that was stored."""
    check(value)
    return value
