"""What can still be read of a refused record, so that its sender can find its money."""

import codecs
import json
from contextlib import suppress

from blackjack_contracts.fields import Json
from blackjack_contracts.limits import NAME_CHARS_MAX

SALVAGE_BYTES_MAX = 1_048_576  # Up to Kafka's usual record size, an id is still looked for.

_REGISTRY_PREFIX_BYTES = 5  # A zero, and the schema's number.
# The field that marks each, and the one that holds the command.
_ENVELOPES = (
    ("a CloudEvents envelope", "specversion", "data"),
    ("a Debezium or Kafka Connect envelope", "schema", "payload"),
    ("a Debezium envelope", "op", "after"),
    ("a Debezium outbox row", "aggregatetype", "payload"),
)


def unwrapped(raw: bytes) -> tuple[str | None, Json]:
    """The outermost thing that the command is wrapped in, if any; and its fields, if any."""
    raw, wrapper = raw[:SALVAGE_BYTES_MAX].removeprefix(codecs.BOM_UTF8), None
    if raw[:1] == b"\0" and len(raw) > _REGISTRY_PREFIX_BYTES:
        raw, wrapper = raw[_REGISTRY_PREFIX_BYTES:], "a Schema Registry serializer's prefix"
    body = _fields(raw.decode(errors="surrogateescape"))
    for name, mark, holder in _ENVELOPES:
        if mark in body and "table" not in body:
            wrapper, body = wrapper or name, _fields(body.get(holder))
    return wrapper, body


def id_and_table(raw: bytes) -> tuple[str | None, str | None]:
    _, body = unwrapped(raw)
    return _as_name(body.get("id")), _as_name(body.get("table"))


def _fields(value: object) -> Json:
    """Python's own parser reads past half a character, which orjson refuses."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


def _as_name(value: object) -> str | None:
    if not (isinstance(value, str) and 1 <= len(value) <= NAME_CHARS_MAX):
        return None
    return value if value.encode(errors="replace").decode() == value else None
