"""A partition's tables at one point in its events, in parts that fit a Kafka record.

Each part is a line of JSON, `{"v", "events_offset", "checksum", "part", "parts"}`, and then a slice
of one text. That text is each table's own in turn: see `table_text`.
So a snapshot holds nothing that the events don't, and no secret.
"""

import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from blackjack.engine.state import TableState
from blackjack.record.gate import TooNew
from blackjack.serve.runtime.table_text import tables_in

FORMAT_VERSION = 1
PART_BYTES_MAX = 500_000  # Half of Kafka's usual record size.


class UnusableSnapshot(Exception):
    """Damaged, incomplete or of another version. The events will do instead."""


class Label(NamedTuple):
    events_offset: int  # Where to go on reading events.
    checksum: int  # CRC-32 of that offset and the whole text.
    part: int
    parts: int


class Snapshot(NamedTuple):
    events_offset: int
    tables: Iterator[TableState]  # It may raise UnusableSnapshot or TooNew.


def encode(texts: Iterable[bytes], events_offset: int) -> list[bytes]:
    text = b"".join(texts)
    starts = range(0, len(text) or 1, PART_BYTES_MAX)
    checksum, parts = _checksum(events_offset, text), []
    for part, start in enumerate(starts):
        label = {"v": FORMAT_VERSION, **Label(events_offset, checksum, part, len(starts))._asdict()}
        parts.append(orjson.dumps(label) + b"\n" + text[start : start + PART_BYTES_MAX])
    return parts


def key_of(part: int) -> bytes:
    """In Kafka, where compaction then keeps only the last snapshot."""
    return b"part-%d" % part


def _checksum(events_offset: int, text: bytes) -> int:
    return zlib.crc32(text, zlib.crc32(b"%d" % events_offset))


def label_of(part: bytes) -> Label:
    try:
        fields = orjson.loads(part.partition(b"\n")[0])
        version, label = fields["v"], Label(*(fields[name] for name in Label._fields))
    except (ValueError, KeyError, TypeError):
        raise UnusableSnapshot("a part has no label") from None
    if version != FORMAT_VERSION:
        raise UnusableSnapshot("it is of another version")
    if not all(type(number) is int and number >= 0 for number in label):
        raise UnusableSnapshot("a part's label is damaged")
    return label


def decode(parts: Sequence[bytes]) -> Snapshot:
    labels = [label_of(part) for part in parts]
    text = b"".join([part.partition(b"\n")[2] for part in parts])
    offset = labels[0].events_offset if labels else 0
    checksum = _checksum(offset, text)
    if not labels or labels != [Label(offset, checksum, n, len(parts)) for n in range(len(parts))]:
        raise UnusableSnapshot("parts are missing or damaged")
    return Snapshot(offset, _tables(text))


def _tables(text: bytes) -> Iterator[TableState]:
    try:
        yield from tables_in(line.rstrip(b"\n") for line in io.BytesIO(text))
    except TooNew:
        raise
    except Exception as error:  # Whatever is wrong with it, the events are the way out.
        raise UnusableSnapshot(f"it is damaged ({type(error).__name__})") from None
