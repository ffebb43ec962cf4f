"""Bytes become a command, or a refusal that names the cause."""

import codecs
from dataclasses import dataclass
from typing import Literal

import orjson
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from blackjack.engine.inputs import CommandEnvelope
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.events import DeadLetter
from blackjack_contracts.fields import DeadLetterReason
from blackjack_contracts.limits import COMMAND_BYTES_MAX, NAME_CHARS_MAX

FIRST_BYTES_MAX = 1024  # Enough to recognise a command by.
SALVAGE_BYTES_MAX = 1_048_576  # Up to Kafka's usual record size, an id is still looked for.
FAULTS_NAMED_MAX = 5
FAULT_CHARS_MAX = 240  # A fault quotes field names, which are the sender's text.

_validate = COMMAND.validator.validate_python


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
        id_, table = _salvage(raw)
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
        return CommandEnvelope(_validate(body), body)
    except orjson.JSONDecodeError as error:
        return Refusal("not_json", _why_not_json(raw, error))
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:FAULTS_NAMED_MAX]
        return Refusal("invalid_command", "; ".join(map(_describe, faults)) + ".")


def _why_not_json(raw: bytes, error: orjson.JSONDecodeError) -> str:
    try:
        raw.decode()
    except UnicodeDecodeError as undecodable:
        return f"The command is not UTF-8 text, at byte {undecodable.start + 1}."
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
            text = f"unknown type {fault['ctx']['tag']}"
        case "model_attributes_type" if not field:
            text = "a command is one JSON object"
        case "string_pattern_mismatch" if field == "time":
            text = "time: should be RFC 3339, such as 2026-01-31T20:00:00Z"
        case _:
            message = fault["msg"].removeprefix("Value error, ")
            text = f"{field}: {message}" if field else message
    return text[:FAULT_CHARS_MAX]


def _salvage(raw: bytes) -> tuple[str | None, str | None]:
    """The id and the table of a refused command, so that its sender can give the money back."""
    try:
        body = orjson.loads(raw[:SALVAGE_BYTES_MAX].removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError:
        return None, None
    if not isinstance(body, dict):
        return None, None
    return _as_name(body.get("id")), _as_name(body.get("table"))


def _as_name(value: object) -> str | None:
    return value if isinstance(value, str) and 1 <= len(value) <= NAME_CHARS_MAX else None
