"""The published JSON Schemas, each of which covers a whole family of messages."""

from blackjack_contracts.events import EVENT_MODELS, UnknownEvent
from blackjack_contracts.limits import COMMAND_BYTES_MAX
from blackjack_contracts.schemas import (
    Schema,
    command_messages,
    dead_letter_message,
    event_messages,
    schema_of,
)

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def command_schema() -> Schema:
    """What the service accepts as a command."""
    return {
        "$schema": DIALECT,
        "title": "Command",
        "description": (
            "A command of version 1. Unknown fields are refused. The service also refuses what "
            f"JSON Schema can't describe: more than {COMMAND_BYTES_MAX} bytes, an integer written "
            "as 5.0 or 5e2, a time that is not on the calendar, a withdrawal of its own id, "
            "and rules that conflict."
        ),
        **_one_of(command_messages()),
    }


def event_schema() -> Schema:
    """What a reader must accept as an event."""
    later = schema_of(UnknownEvent)
    later["title"] = "LaterEvent"
    later["properties"]["type"] = {
        "description": "Any text but the types above.",
        "not": {"anyOf": [{"enum": list(EVENT_MODELS)}, {"not": {"type": "string"}}]},
    }
    return {
        "$schema": DIALECT,
        "title": "Event",
        "description": (
            "An event of version 1. Readers ignore the fields and the types that they don't "
            "know. A wallet may always ignore a type that is added later."
        ),
        **_one_of(event_messages(), later),
    }


def dead_letter_schema() -> Schema:
    """What a reader must accept as a dead letter."""
    return {"$schema": DIALECT, **dead_letter_message()}


def _one_of(messages: dict[str, Schema], *others: Schema) -> Schema:
    """Write a union as code generators expect it. They can't follow `if` and `then`."""
    return {
        "oneOf": [*({"$ref": f"#/$defs/{name}"} for name in messages), *others],
        "$defs": messages,
    }
