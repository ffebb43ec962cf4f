"""Turning a record's lines into events. Every reader does so through one of these functions.

Only an event's form is checked here. Whether it is true is a question for `audit`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.gate import check_format, flaw_in
from blackjack.record.lines import NumberedLine
from blackjack.record.quick_gate import quick_event
from blackjack.record.repeats import Repeats
from blackjack.record.stored import as_stored, likely_cause, parse_line
from blackjack_contracts.fields import Json

AUDIT_ADVICE = "To see all that is wrong with it, run: blackjack audit verify"


class NotAnEvent(CannotRun):
    def __init__(self, location: str, flaw: str, advice: str = AUDIT_ADVICE) -> None:
        super().__init__(f"{location} is not an event ({printable(flaw)}). {advice}")


def decode(line: bytes, *, for_state: bool = False) -> tuple[Json, bytes]:
    """A line's event or gap marker, with its stored bytes, once it has passed the version gate.

    Raises TooNew, or a ValueError that names the flaw. `for_state` is as for `flaw_in`.
    """
    if event := quick_event(line):
        return event, line
    event, line = as_stored(line)
    if flaw := flaw_in(event, for_state=for_state):
        raise ValueError(flaw)
    return event, line


def stored_event(line: bytes) -> Json:
    """Decode a line that the service itself stored, to fold it into a table. Raises as `decode`."""
    if event := quick_event(line):
        return event
    event = parse_line(line)
    if flaw := flaw_in(event, for_state=True) or ("seq" not in event and "it has no seq"):
        raise ValueError(flaw)
    return event


def chained_event(line: bytes, *, is_stored: bool = False) -> tuple[Json, bytes]:
    """An event of any release, with its stored bytes. Only the fields of its chain are checked.

    Unless the line `is_stored`, as the topic's are, a sink may have wrapped or respaced it.
    Raises ValueError, or TooNew for a later format that lacks those fields.
    """
    event, _ = pair = (parse_line(line), line) if is_stored else as_stored(line)
    if (
        type(event.get("table")) is type(event.get("prev")) is type(event.get("type")) is str
        and type(seq := event.get("seq")) is int
        and type(event.get("time")) is int
        and seq > 0
    ):
        return pair
    if is_gap_marker(event):
        raise ValueError("it marks a gap: this is an extract, not a whole record")
    check_format(event)
    raise ValueError("it lacks a table, type, seq, prev or time")


def read_events(
    lines: Iterable[NumberedLine],
    is_wanted: Callable[[str], bool] | None = None,
    repeats: Repeats | None = None,
) -> Iterator[tuple[Json, bytes]]:
    """The wanted tables' events and gap markers, each once, with their stored bytes.

    To read one record in several calls, pass the same `repeats` to each.
    """
    repeats = repeats or Repeats()
    for number, found in lines:
        try:
            # Other tables skip the gate, so that a later release's table does not stop the reader.
            table = is_wanted and as_stored(found)[0].get("table")
            if is_wanted and type(table) is str and not is_wanted(table):
                continue
            event, line = decode(found)
        except ValueError as error:
            raise not_an_event(number, found, str(error)) from None
        if is_gap_marker(event):
            if not repeats.covers(event):
                yield event, line
        elif not repeats.has(event["table"], event["seq"], line):
            yield event, line


def not_an_event(number: int, line: bytes, flaw: str) -> NotAnEvent:
    """The error for a line of a file. A first line may show that the file has another form."""
    advice = AUDIT_ADVICE
    if number == 1 and not line.startswith(b'{"') and (cause := likely_cause(line)):
        advice = f"The record {cause}"
    return NotAnEvent(f"Line {number} of the record", flaw, advice)


def player_of(event: Mapping[str, Any]) -> object:
    """The player whom an event is about. A refusal names them only in its command."""
    return event.get("player") or (event.get("command") or {}).get("player")
