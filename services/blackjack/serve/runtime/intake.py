"""Turning a record's bytes into a command, or into a refusal that names the cause.

A refusal keeps the record's id and table if they can still be read, so that its sender can find
its money.
"""

import codecs
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import orjson
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from blackjack.engine.inputs import CommandEnvelope
from blackjack_contracts.commands import COMMAND, Command
from blackjack_contracts.events import DeadLetter
from blackjack_contracts.fields import DeadLetterReason, Json
from blackjack_contracts.limits import COMMAND_BYTES_MAX, NAME_CHARS_MAX
from blackjack_contracts.rules import RULES

FIRST_BYTES_MAX = 1024  # Enough to recognise a command by.
FAULTS_NAMED_MAX = 5
FAULT_CHARS_MAX = 240  # A fault quotes field names, which are the sender's text.

_validate = COMMAND.validator.validate_python
_NEVER_NULL = {"v", "meta", "valid_until", "unset"}
_FIRST_RULES = {  # Every release knows these, so their nulls are kept as they were sent.
    *("decks", "min_stake", "max_stake", "decision_ms", "bet_ms", "max_players"),
    *("surrender_margin", "surrender_prices"),
}
_NEVER_NULL_RULES = RULES.keys() - _FIRST_RULES


SALVAGE_BYTES_MAX = 1_048_576  # Up to Kafka's usual record size, an id is still looked for.

_REGISTRY_PREFIX_BYTES = 5  # A zero, and the schema's number.
# The field that marks each, and the one that holds the command.
_ENVELOPES = (
    ("a CloudEvents envelope", "specversion", "data"),
    ("a Debezium or Kafka Connect envelope", "schema", "payload"),
    ("a Debezium envelope", "op", "after"),
    ("a Debezium outbox row", "aggregatetype", "payload"),
)


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a record reaches no table."""

    reason: DeadLetterReason | Literal["not_a_dead_letter"]
    detail: str

    def dead_letter(
        self,
        raw: bytes | None,
        topic: str | None = None,
        partition: int | None = None,
        offset: int | None = None,
    ) -> DeadLetter:
        raw = raw or b""
        id_, table = id_and_table(raw)
        return DeadLetter(
            reason=self.reason,
            detail=self.detail,
            topic=topic,
            partition=partition,
            offset=offset,
            id=id_,
            table=table,
            first_bytes=raw[:FIRST_BYTES_MAX].decode(errors="backslashreplace"),
        )


def read_command(raw: bytes | None) -> CommandEnvelope | Refusal:
    if not raw:
        return Refusal("empty", "The record has no value. A command is one JSON object.")
    if len(raw) > COMMAND_BYTES_MAX:
        return Refusal("too_large", f"The command is over the limit of {COMMAND_BYTES_MAX} bytes.")
    try:
        body = orjson.loads(raw.removeprefix(codecs.BOM_UTF8))
        command = _validate(body)
    except orjson.JSONDecodeError as error:
        return Refusal("not_json", _wrapping(raw) or _why_not_json(raw, error))
    except ValidationError as error:
        faults = error.errors(include_url=False)[:FAULTS_NAMED_MAX]
        detail = _wrapping(raw) or "; ".join(map(_describe, faults)) + "."
        return Refusal("invalid_command", detail)
    if command.time or "rules" in body or None in body.values():
        _tidy(body, command)
    return CommandEnvelope(command, body)


def _tidy(body: Json, command: Command) -> None:
    """Drop the nulls that mean "not named", and write the time in full.

    A command that uses nothing new can then be audited by an earlier release, after a rollback.
    """
    if command.time:
        body["time"] = command.time
    rules = body.get("rules") or {}
    for holder in (body, rules, *(rules.get("currencies") or {}).values()):
        for name in holder.keys() & (_NEVER_NULL if holder is body else _NEVER_NULL_RULES):
            if holder[name] is None:
                del holder[name]


def _wrapping(raw: bytes) -> str | None:
    wrapper, _ = unwrapped(raw)
    return wrapper and f"The command comes in {wrapper}. Send its own JSON, with nothing round it."


def _why_not_json(raw: bytes, error: orjson.JSONDecodeError) -> str:
    try:
        raw.decode()
    except UnicodeDecodeError as undecodable:
        return f"The command is not UTF-8 text, at byte {undecodable.start + 1}."
    if "surrogate" in error.msg:
        return f"At character {error.pos + 1} the command has half of one, like a cut emoji."
    return f"The command is not JSON: {error.msg}, at character {error.pos + 1}."


def _describe(fault: ErrorDetails) -> str:
    # A location begins with the command's type, where that was readable.
    field = ".".join(str(part) for part in fault["loc"][1:] if part != "[key]")
    match fault["type"]:
        case "extra_forbidden":
            text = f"unknown field {field}"
        case "missing":
            text = f"missing field {field}"
        case "union_tag_not_found":
            text = "missing field type"
        case "union_tag_invalid":
            kind = fault["input"]["type"]
            text = f"unknown type {kind}" if isinstance(kind, str) else "type: should be a string"
        case "model_type" | "dict_type":
            text = f"{field}: should be an object"
        case "model_attributes_type" if not field:
            text = "a command is one JSON object"
        case "string_pattern_mismatch" if field == "time":
            text = "time: should be RFC 3339, such as 2026-01-31T20:00:00Z"
        case _:
            message = fault["msg"].removeprefix("Value error, ")
            text = f"{field}: {message}" if field else message
    return text[:FAULT_CHARS_MAX]


def unwrapped(raw: bytes) -> tuple[str | None, Json]:
    """Name the command's outermost wrapper, if it has one, and return the command's fields."""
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
    """Python's own parser is used, since orjson refuses a lone surrogate."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


def _as_name(value: object) -> str | None:
    if not (isinstance(value, str) and 1 <= len(value) <= NAME_CHARS_MAX):
        return None
    return value if value.encode(errors="replace").decode() == value else None
