"""From a line of a record back to the bytes that the table stored, which its chain hashes.

Tools reorder keys, add spaces, write 7 as 7.0 and wrap events in envelopes. None of that changes a
value, so the RFC 8785 form can be made again. A key that stands twice is refused, since readers
differ on its value.
"""

import json
from typing import cast

import orjson

from blackjack.record.lines import LINE_BYTES_MAX
from blackjack_contracts.fields import Json

_ENVELOPE_FIELDS = ("payload", "value")  # Of kcat and Kafka Connect; of rpk and the REST proxy.


def parse_line(line: bytes) -> Json:
    """The line as a JSON object, or a ValueError that says why not."""
    return _object(_parsed(line))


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
    """Keys are ASCII and numbers whole, so sorted keys are all that RFC 8785 needs.

    The copy sheds the 4 KB that orjson reserves for each result.
    """
    return b"%b" % orjson.dumps(value, None, orjson.OPT_SORT_KEYS)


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
    if type(outer) is dict and "type" not in outer and "seq" not in outer:
        inner = next((outer[name] for name in _ENVELOPE_FIELDS if name in outer), outer)
    if type(inner) is str:
        parse_line(line := inner.encode())  # Which is stricter than what follows.
        inner = _reread(line)
    return _object(inner)


def _reread(line: bytes) -> object:
    return json.loads(line, object_pairs_hook=_each_key_once, parse_float=_number)


def _each_key_once(pairs: list[tuple[str, object]]) -> Json:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("it has a key twice")
    return members


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
