"""A record's lines as events. Only their form is checked: whether they are true is for `audit`."""

from collections.abc import Callable, Iterable, Iterator

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.gate import flaw_in
from blackjack.record.lines import NumberedLine
from blackjack.record.repeats import Repeats
from blackjack.record.stored import as_stored, likely_cause, parse_line
from blackjack_contracts.fields import Json

AUDIT_ADVICE = "To see all that is wrong with it, run: blackjack audit verify"


class NotAnEvent(CannotRun):
    def __init__(self, place: str, flaw: str, advice: str = AUDIT_ADVICE) -> None:
        super().__init__(f"{place} is not an event ({printable(flaw)}). {advice}")


def stored_event(line: bytes) -> Json:
    """An event that is fit to fold into a table. Raises TooNew, or ValueError with its flaw."""
    event = parse_line(line)
    if flaw := flaw_in(event, for_state=True) or ("seq" not in event and "it has no seq"):
        raise ValueError(flaw)
    return event


def read_events(
    lines: Iterable[NumberedLine],
    is_wanted: Callable[[str], bool] = lambda _: True,
    repeats: Repeats | None = None,
) -> Iterator[tuple[Json, bytes]]:
    """The wanted tables' events, each once, with their stored bytes.

    Extract marks come too, without a `seq`. Pass `repeats` to read one record in several calls.
    """
    repeats = repeats or Repeats()
    for number, found in lines:
        try:
            event, line = as_stored(found)
            if isinstance(table := event.get("table"), str) and not is_wanted(table):
                continue
            if flaw := flaw_in(event):
                raise ValueError(flaw)
        except ValueError as error:
            raise not_an_event(number, found, str(error)) from None
        if is_gap_marker(event):
            if not repeats.covers(event):
                yield event, line
        elif not repeats.has(event["table"], event["seq"], line):
            yield event, line


def not_an_event(number: int, line: bytes, flaw: str) -> NotAnEvent:
    advice = AUDIT_ADVICE
    if number == 1 and not line.startswith(b'{"') and (cause := likely_cause(line)):
        advice = f"The record {cause}"
    return NotAnEvent(f"Line {number} of the record", flaw, advice)


def player_of(event: Json) -> object:
    """Whom an event is about. A refusal names them only in its command."""
    return event.get("player") or (event.get("command") or {}).get("player")
