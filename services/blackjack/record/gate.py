"""The version gate: every stored event passes it before anything is made of it.

A table's events show which formats, rules and commands it needs. What this release knows is read
from the contract's models, so there is no list to keep. `quick_gate` passes most events sooner.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, cast, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.gap_marker import GapMarker, is_gap_marker
from blackjack_contracts import fields
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.events import EVENT_MODELS, INERT_TYPES, UnknownEvent
from blackjack_contracts.fields import Json
from blackjack_contracts.versions import DEFAULTS, KNOWN_WORDS_ONLY, UpgradeNeeded, check_version

_WORD = re.compile(r"\w{1,64}", re.ASCII)  # Anything else is damage, in any release.
_OUR_WORDS = {
    word for each in vars(fields).values() if get_origin(each) is Literal for word in get_args(each)
} - set(get_args(fields.DeadLetterReason))


class TooNew(CannotRun):
    """An event is from a later release. Write nothing for its table, and leave the record alone."""

    def __init__(self, event: Json, what: str) -> None:
        self.what = printable(what[:200])
        table, seq = event.get("table"), event.get("seq")
        who = f"The table {table[:200]!r}" if isinstance(table, str) else "The record"
        where = f" at seq {seq}" if type(seq) is int else ""
        super().__init__(
            f"{who} uses {self.what}{where}, which is from a later release. "
            "The record was left as it is: upgrade blackjack."
        )


def check_format(event: Json) -> None:
    for version in (event.get("v"), _command_of(event).get("v")):
        try:
            check_version(version)
        except UpgradeNeeded:
            raise TooNew(event, f"format version {version}") from None
    if type(edition := event.get("defaults")) is int and edition > DEFAULTS:
        raise TooNew(event, f"edition {edition} of the defaults")


def check_command(event: Json) -> None:
    if (command := _command_of(event)) and (
        faults := _faults(COMMAND.validator, command, "forbid")
    ):
        _raise_if_new(event, faults, "command")


def check_config(table: str, mode: str, currency: str, rules: Json) -> None:
    marker = {"v": 1, "type": "extract", "table": table, "from_seq": 0}
    flaw_in(marker | {"mode": mode, "currency": currency, "rules": rules})


def flaw_in(event: Json, *, for_state: bool = False) -> str | None:
    """Why this is not an event of the contract, or None if it is one. Raises TooNew.

    A caller that only folds events into a table's state sets `for_state`. It may then ignore a new
    field in an event that changes no state.
    """
    kind = str(event.get("type"))
    if event.get("v") != 1 or "command" in event:
        check_format(event)
        check_command(event)
    model = GapMarker if is_gap_marker(event) else EVENT_MODELS.get(kind, UnknownEvent)
    extra: Literal["ignore", "forbid"] = "forbid"
    if model is UnknownEvent or (for_state and kind in INERT_TYPES):
        extra = "ignore"
    if faults := _faults(model.__pydantic_validator__, event, extra):
        _raise_if_new(event, faults, kind)
        return f"{_path(faults[0]['loc'])[:200]}: {faults[0]['msg']}"
    if model is UnknownEvent and _WORD.fullmatch(kind):
        raise TooNew(event, f"the event type {kind}")
    if model is UnknownEvent:
        return "type: it is not an event type"
    return "v: the first version is 1" if event["v"] < 1 else None


def typed(event: Mapping[str, Any]) -> StoredEvent:
    """Give its type to an event that has passed the gate, and is no gap marker."""
    return cast("StoredEvent", event)


def _command_of(event: Json) -> Json:
    command = event.get("command")
    return command if type(command) is dict else {}


def _faults(validator: Any, value: Json, extra: str) -> list[ErrorDetails]:
    try:
        validator.validate_python(value, extra=extra, context=KNOWN_WORDS_ONLY)
    except ValidationError as error:
        return error.errors(include_url=False)
    return []


def _raise_if_new(event: Json, faults: list[ErrorDetails], within: str) -> None:
    for what in _new_things(faults, within):
        raise TooNew(event, what)


def _new_things(faults: list[ErrorDetails], within: str) -> Iterator[str]:
    for fault in faults:
        # A command's location begins with its type.
        path = _path(fault["loc"] if within == "command" else (within, *fault["loc"]))
        if fault["type"] == "extra_forbidden":
            is_rule = fault["loc"][-2:-1] == ("rules",)
            yield f"the rule {fault['loc'][-1]}" if is_rule else f"the field {path}"
        elif fault["type"] == "union_tag_invalid" and _WORD.fullmatch(fault["ctx"]["tag"]):
            yield f"the command {fault['ctx']['tag']}"
        elif fault["type"] == "literal_error" and _is_new_word(fault["input"]):
            yield f"the value {fault['input']} of {path}"


def _is_new_word(value: object) -> bool:
    """A word that this release knows, but in another field, is damage and not a later release."""
    return isinstance(value, str) and bool(_WORD.fullmatch(value)) and value not in _OUR_WORDS


def _path(location: tuple[int | str, ...]) -> str:
    return ".".join(map(str, location))
