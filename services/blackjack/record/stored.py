"""Recovering from a line the bytes that the table stored, which its chain hashes.

Tools reorder keys, add spaces, write 7 as 7.0 and wrap events in envelopes. None of that changes a
value, so the RFC 8785 form can be made again. A key that stands twice is refused, since readers
differ on its value. A record in some other form is no forgery, so the error says what it seems to
be.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import cast

import orjson

from blackjack.common.errors import CannotRun
from blackjack.record.lines import LINE_BYTES_MAX, NumberedLine
from blackjack_contracts.fields import Json

START_LINES_MAX = 100  # If none of the first lines is an event, the rest won't be.

_NOT_AN_OBJECT = "it is not a JSON object"
_ENVELOPE_FIELDS = ("payload", "value")  # Of kcat and Kafka Connect; of rpk and the REST proxy.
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


def parse_line(line: bytes) -> Json:
    """The line as a JSON object, or a ValueError that says why not."""
    value = _parsed(line)
    if type(value) is not dict:
        raise ValueError(_NOT_AN_OBJECT)
    return value


def as_stored(line: bytes) -> tuple[Json, bytes]:
    """The line's event and its stored bytes, or a ValueError that says why it has none."""
    event = _parsed(line)
    try:
        is_bare = type(event) is dict and type(event.get("seq")) is int
        if is_bare and orjson.dumps(event, None, orjson.OPT_SORT_KEYS) == line:
            return cast("Json", event), line
        event = _unwrapped(_reread(line))
        return event, canonical(event)
    except (orjson.JSONEncodeError, RecursionError):
        raise ValueError("it is nested too deeply, or has too large a number") from None


def canonical(value: Json) -> bytes:
    """The value in RFC 8785 form. Keys are ASCII and numbers whole, so sorting the keys is enough.

    The result is copied, to shed the 4 KB that orjson reserves for each.
    """
    return b"%b" % orjson.dumps(value, None, orjson.OPT_SORT_KEYS)


def _parsed(line: bytes) -> object:
    if len(line) > LINE_BYTES_MAX:
        raise ValueError(f"it is over {LINE_BYTES_MAX} bytes long")
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        raise ValueError("it is not JSON in UTF-8") from None


def _unwrapped(outer: object) -> Json:
    inner = outer
    if type(outer) is dict and "type" not in outer and "seq" not in outer:
        inner = next((outer[name] for name in _ENVELOPE_FIELDS if name in outer), outer)
    if type(inner) is str:
        parse_line(line := inner.encode())  # It is stricter than `_reread`.
        inner = _reread(line)
    if type(inner) is not dict:
        raise ValueError(_NOT_AN_OBJECT)
    return inner


def _reread(line: bytes) -> object:
    return json.loads(line, object_pairs_hook=_each_key_once, parse_float=_number)


def _each_key_once(pairs: list[tuple[str, object]]) -> Json:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return members


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def likely_cause(line: bytes) -> str | None:
    """What a record with this line in place of an event seems to be."""
    start = line[:2000]
    return next((cause for shape, cause in _SHAPES.items() if re.match(shape, start)), None)


def recognised(batches: Iterable[list[NumberedLine]]) -> Iterator[list[NumberedLine]]:
    """Pass the lines on once their start shows them to be a record, or raise CannotRun."""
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
            "Nothing was checked: a record must be JSON Lines, with one event on each "
            f"line. This one {cause}"
        )


def _is_a_record(start: list[NumberedLine]) -> bool:
    is_array = start[0][1].startswith((b"[{", b"[ {")) or start[0][1] == b"["
    return not is_array and any(_is_an_event(line) for _, line in start)


def _is_an_event(line: bytes) -> bool:
    """Whether the line is meant as an event, however damaged and of whatever release."""
    try:
        event, _ = as_stored(line)
    except ValueError:
        return False
    is_later = event.get("v", 1) != 1
    return is_later or "seq" in event or "prev" in event or "from_seq" in event
