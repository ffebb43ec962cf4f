"""A partition's tables at one point in its events, in parts that fit a Kafka record.

Each part is a line of JSON, `{"v", "events_offset", "part", "parts"}`, and then a slice of one
zlib stream. That stream holds a line of JSON for each table, followed by the events that rebuild
its open round. So a snapshot holds nothing that the events don't, and no secret.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import orjson

from blackjack.engine.chain import refold
from blackjack.engine.state import Table
from blackjack.engine.terms import terms_of

FORMAT_VERSION = 1
PART_BYTES_MAX = 500_000  # Half of Kafka's usual record size.

_PLAIN_FIELDS = ("status", "closing_reason", "halted", "rounds_opened", "seq", "head", "time")


class UnusableSnapshot(Exception):
    """Damaged, incomplete or of another version. The events will do instead."""


class Label(NamedTuple):
    events_offset: int  # Where to go on reading events.
    part: int
    parts: int


class Snapshot(NamedTuple):
    events_offset: int
    tables: list[Table]


def encode(tables: Iterable[Table], events_offset: int) -> list[bytes]:
    lines = [b"%d" % events_offset]  # Again, so that the stream's checksum covers it.
    for table in tables:
        record = table.round.record if table.round else []
        header = {field: getattr(table, field) for field in _PLAIN_FIELDS} | {
            "id": table.id,
            "terms": [table.terms.mode, table.terms.currency, table.terms.rules],
            "controls": list(table.controls.values()),
            "events": len(record),
        }
        lines += [orjson.dumps(header), *record]
    stream = zlib.compress(b"\n".join(lines), level=1)
    starts = range(0, len(stream), PART_BYTES_MAX)
    return [
        orjson.dumps({"v": FORMAT_VERSION, **Label(events_offset, part, len(starts))._asdict()})
        + b"\n"
        + stream[start : start + PART_BYTES_MAX]
        for part, start in enumerate(starts)
    ]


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
    offset = labels[0].events_offset if labels else 0
    if not labels or labels != [Label(offset, part, len(parts)) for part in range(len(parts))]:
        raise UnusableSnapshot("parts are missing")
    try:
        stream = zlib.decompress(b"".join([part.partition(b"\n")[2] for part in parts]))
        lines = iter(stream.split(b"\n"))
        if int(next(lines)) != offset:
            raise ValueError("the label is not the stream's")
        return Snapshot(offset, [_table(header, lines) for header in lines])
    except Exception as error:  # Whatever is wrong with it, the events are the way out.
        raise UnusableSnapshot(f"it is damaged ({type(error).__name__})") from None


def _table(line: bytes, rest: Iterator[bytes]) -> Table:
    header = orjson.loads(line)
    plain = {field: header[field] for field in _PLAIN_FIELDS}
    table = Table(header["id"], terms_of(*header["terms"]), **plain)
    table.controls = {command["id"]: (seq, command) for seq, command in header["controls"]}
    table.round = refold(table, list(islice(rest, header["events"])))
    return table
