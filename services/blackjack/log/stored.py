"""From a line of a record back to the bytes that the table stored, which its chain hashes.

Tools reorder keys, add spaces and wrap events in envelopes. None of that changes a value, so the
RFC 8785 form can be made again. A key that stands twice is refused: readers differ on its value.
"""

import json

import orjson

from blackjack.log.lines import LINE_BYTES_MAX
from blackjack_contracts.fields import Json

_ENVELOPE_FIELDS = ("payload", "value")  # Of kcat and Kafka Connect; of rpk and the REST proxy.


def parse_line(line: bytes) -> Json:
    """The line as a JSON object, or a ValueError that says why not."""
    return _object(_parsed(line))


def as_stored(line: bytes) -> tuple[Json, bytes]:
    """The line's event and its stored bytes, or a ValueError that says why it has none."""
    event = _parsed(line)
    if type(event) is not dict or "type" not in event:
        event = _unwrapped(event)
    try:
        stored = orjson.dumps(event, None, orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        raise ValueError("it is nested too deeply") from None
    if stored == line:
        return event, line
    _refuse_doubled_keys(line)
    return event, b"%b" % stored  # The copy sheds the 4 KB that orjson reserves.


def _parsed(line: bytes) -> object:
    if len(line) > LINE_BYTES_MAX:
        raise ValueError(f"it is over {LINE_BYTES_MAX} bytes long")
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        raise ValueError("it is not JSON in UTF-8") from None


def _object(value: object) -> Json:
    if type(value) is not dict:
        raise ValueError("it is not a JSON object")
    return value


def _unwrapped(outer: object) -> Json:
    inner = outer
    if type(outer) is dict and "seq" not in outer:
        inner = next((outer[name] for name in _ENVELOPE_FIELDS if name in outer), outer)
    if type(inner) is str:
        line = inner.encode()
        inner = parse_line(line)
        _refuse_doubled_keys(line)
    return _object(inner)


def _refuse_doubled_keys(line: bytes) -> None:
    try:
        json.loads(line, object_pairs_hook=_check_keys)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _check_keys(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
