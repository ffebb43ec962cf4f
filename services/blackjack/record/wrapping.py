"""A record in a form that can't be read is no forgery: say what it seems to be, and stop."""

import re
from collections.abc import Iterable, Iterator

from blackjack.common.errors import CannotRun
from blackjack.record.lines import NumberedLine
from blackjack.record.stored import as_stored

START_LINES_MAX = 100  # If none of so many is an event, the rest won't be.

_SHAPES = {
    rb"\[\s*(\{|$)": "is one JSON array. Put each event on a line: jq -c '.[]'",
    rb"\{$": "has each event on several lines. Put each on one: jq -c .",
    rb"PAR1|Obj\x01|ORC": "is Parquet, Avro or ORC. Have the sink write the values as text",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh|\xfd7zXZ|PK\x03\x04": "is compressed. Unpack it first",
    rb'[^{"].*[\s:|,;]\{"': (
        "has a key, a time or an offset before each event. Have the consumer print values alone"
    ),
    rb'.*""seq""|.*\bseq\b"?[,;\t]': "is CSV, which does not keep the events' bytes",
    rb'(.*")?eyJ': "has its events in base64. Decode them first",
    rb'\{.*"first_bytes"': "holds dead letters. Read the events topic",
    rb'\{.*\\?"seq\\?"': "has each event inside another object. Take them out: jq -c .FIELD",
    rb'\{(?=.*"id")(?=.*"type")': "holds commands. Read the events topic",
}


def likely_cause(line: bytes) -> str | None:
    """What a record with this line in place of an event seems to be."""
    start = line[:2000]
    return next((cause for shape, cause in _SHAPES.items() if re.match(shape, start)), None)


def recognised(batches: Iterable[list[NumberedLine]]) -> Iterator[list[NumberedLine]]:
    """The same lines, once their start shows them to be a record."""
    rest, start = iter(batches), list[NumberedLine]()
    for batch in rest:
        start += batch
        if not start:
            yield batch
        elif _is_a_record(start[:START_LINES_MAX]):
            yield start
            yield from rest
            return
        elif len(start) >= START_LINES_MAX:
            break
    if start:
        cause = likely_cause(start[0][1]) or "is something else"
        raise CannotRun(
            f"Nothing was checked: a record is JSON Lines, with one event on each. This one {cause}"
        )


def _is_a_record(start: list[NumberedLine]) -> bool:
    is_array = start[0][1].startswith((b"[{", b"[ {")) or start[0][1] == b"["
    return not is_array and any(_is_an_event(line) for _, line in start)


def _is_an_event(line: bytes) -> bool:
    """However damaged, or of whatever release."""
    try:
        event, _ = as_stored(line)
    except ValueError:
        return False
    is_later = event.get("v", 1) != 1
    return is_later or "seq" in event or "prev" in event or "from_seq" in event
