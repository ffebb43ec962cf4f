"""A snapshot holds a partition's tables at one point in its events, in parts that fit a record.

Each part is a line of JSON, `{"v", "events_offset", "checksum", "part", "parts"}`, and then a slice
of one text. For each table, that text has a line of JSON and then the events that rebuild its open
round. So a snapshot holds nothing that the events don't, and no secret.
"""

import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import orjson

from blackjack.engine.chain import refold
from blackjack.engine.config import config_of
from blackjack.engine.state import TableState
from blackjack.record.events import stored_event
from blackjack.record.gate import TooNew, check_command, check_config
from blackjack_contracts.fields import Json

FORMAT_VERSION = 1
PART_BYTES_MAX = 500_000  # Half of Kafka's usual record size.


_PLAIN_FIELDS = ("status", "closing_reason", "halted", "rounds_opened", "seq", "head", "time")
_plain_fields_of = attrgetter(*_PLAIN_FIELDS)


class UnusableSnapshot(Exception):
    """The snapshot is damaged, incomplete or of another version. The events are used instead."""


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
    """Return a part's key in Kafka. Compaction then keeps only the last snapshot."""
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


def text_of(table: TableState) -> bytes:
    record = table.round.record if table.round else []
    header = {
        "id": table.id,
        "terms": [table.config.mode, table.config.currency, table.config.rules],
        "fields": _plain_fields_of(table),
        "controls": list(table.controls.values()),
        "events": len(record),
    }
    if table.next_config:
        header["next_rules"] = table.next_config.rules
    return b"\n".join([orjson.dumps(header), *record, b""])


def tables_in(lines: Iterator[bytes], *, is_our_own: bool = False) -> Iterator[TableState]:
    """Read the tables of a text. It passes the version gate, unless this process wrote it."""
    for line in lines:
        header = orjson.loads(line)
        record = list(islice(lines, header["events"]))
        if not is_our_own:
            _check_version(header, record)
        plain = dict(zip(_PLAIN_FIELDS, header["fields"], strict=True))
        mode, currency, rules = header["terms"]
        table = TableState(header["id"], config_of(mode, currency, rules), **plain)
        table.controls = {command["id"]: (seq, command) for seq, command in header["controls"]}
        table.round = refold(table, record)
        if "next_rules" in header:
            table.next_config = config_of(mode, currency, header["next_rules"])
        yield table


def _check_version(header: Json, record: list[bytes]) -> None:
    """Raise TooNew here, since the events of a later release may all lie before the snapshot."""
    mode, currency, rules = header["terms"]
    for each in filter(None, (rules, header.get("next_rules"))):
        check_config(header["id"], mode, currency, each)
    for seq, command in header["controls"]:
        check_command({"table": header["id"], "seq": seq, "command": command})
    for line in record:
        stored_event(line)
