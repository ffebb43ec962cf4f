"""A record's lines as events. Only their form is checked: whether they are true is for `audit`."""

from collections.abc import Callable, Iterable, Iterator

import orjson

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.log.gate import flaw_in
from blackjack.log.lines import LINE_BYTES_MAX, NumberedLine
from blackjack_contracts.fields import Json


def parse_line(line: bytes) -> Json:
    """The line as a JSON object, or a ValueError that says why not."""
    if len(line) > LINE_BYTES_MAX:
        raise ValueError(f"it is over {LINE_BYTES_MAX} bytes long")
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        raise ValueError("it is not JSON in UTF-8") from None
    if type(event) is not dict:
        raise ValueError("it is not a JSON object")
    return event


def stored_event(line: bytes) -> Json:
    """An event that is fit to fold into a table. Raises TooNew, or ValueError with its flaw."""
    event = parse_line(line)
    if flaw := flaw_in(event, for_state=True) or ("seq" not in event and "it has no seq"):
        raise ValueError(flaw)
    return event


def read_events(
    lines: Iterable[NumberedLine], is_wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[Json, bytes]]:
    """The wanted tables' events, with their bytes. Extract marks come too, without a `seq`."""
    for number, line in lines:
        try:
            event = parse_line(line)
            if isinstance(table := event.get("table"), str) and not is_wanted(table):
                continue
            if flaw := flaw_in(event):
                raise ValueError(flaw)
        except ValueError as error:
            raise CannotRun(
                f"Line {number} of the record is not an event ({printable(str(error))}). "
                "To see all that is wrong with it, run: blackjack audit verify"
            ) from None
        yield event, line


def player_of(event: Json) -> object:
    """Whom an event is about. A refusal names them only in its command."""
    return event.get("player") or (event.get("command") or {}).get("player")
