"""The manifest and the indexes. The manifest alone changes, and has every other file's SHA-256."""

import json
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple, Self

import orjson
from pydantic import BaseModel, ConfigDict

from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.period import Period
from blackjack.record.stored import canonical
from blackjack_contracts.fields import Json

FORMAT = "blackjack-archive"
VERSION = 1
MANIFEST = "manifest.json"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Part(_Stored):
    """One segment, or one volume of segments."""

    number: int  # Of the segment, or of the volume's last. The first is 1.
    before: int  # How many events the archive has before these.
    events: int
    earliest: int
    latest: int
    data: str  # The SHA-256 of the segment's file, or of the volume's list of segments.
    index: str  # That of the file with its tables' entries. A volume's has every table's.

    def overlaps(self, period: Period) -> bool:
        begins_in_time = period.end is None or self.earliest < period.end
        return begins_in_time and (period.start is None or period.start <= self.latest)


class Manifest(_Stored):
    """The list of an archive's files. Older segments are listed in volumes, to keep it small."""

    volumes: tuple[Part, ...] = ()
    segments: tuple[Part, ...] = ()
    bookmarks: dict[int, Bookmark] = {}

    @property
    def segment_count(self) -> int:
        return max((part.number for part in self.volumes + self.segments), default=0)

    @property
    def events(self) -> int:
        return sum(part.events for part in self.volumes + self.segments)

    def as_bytes(self) -> bytes:
        body = {"format": FORMAT, "v": VERSION} | self.model_dump(mode="json")
        return orjson.dumps(body | {"sha256": _digest(body)}, option=orjson.OPT_INDENT_2) + b"\n"

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        """Raises ValueError if it is damaged."""
        body = {name: value for name, value in stored.items() if name != "sha256"}
        if _digest(body) != stored.get("sha256"):
            raise ValueError("its checksum differs")
        return cls.model_validate({name: body.get(name) for name in cls.model_fields})


def _digest(body: Json) -> str:
    return sha256(canonical(body)).hexdigest()


class Resume(NamedTuple):
    """Where an extract can begin: the command that ended a table's last round, or its first one."""

    segment: int
    seq: int
    time: int
    config: Json | None  # The table's mode, currency and rules before it.


class TableEntry(NamedTuple):
    """What an index says of a table, as of the end of a segment."""

    seq: int
    hash: str
    time: int
    segment: int  # The one that has this latest event.
    first_time: int
    has_bets: bool  # In its open round.
    config: Json | None
    resume: Resume

    @property
    def head(self) -> TableHead:
        return TableHead(self.seq, self.hash, self.time)


def pack_index(entries: Iterable[tuple[str, TableEntry]]) -> bytearray:
    """An index's content. Most tables share their rules, so each config is stored once.

    A volume's index has every table, so it is made and read one table at a time.
    """
    configs: dict[bytes, int] = {}
    known: dict[int, int] = {}  # By id, which is safe since the entries' owner keeps the configs.

    def index_of(config: Json | None) -> int:
        if id(config) not in known:
            text = b"%b" % orjson.dumps(config)  # The copy sheds the 4 KB that orjson reserves.
            known[id(config)] = configs.setdefault(text, len(configs))
        return known[id(config)]

    tables = bytearray()
    for table, entry in entries:
        row = [
            *entry[:6],
            index_of(entry.config),
            [*entry.resume[:3], index_of(entry.resume.config)],
        ]
        tables += b"%b%b:%b" % (b"," if tables else b"", orjson.dumps(table), orjson.dumps(row))
    tables[:0] = b'{"configs":[%b],"tables":{' % b",".join(configs)  # In place, to save a copy.
    tables += b"}}"
    return tables


def unpack_index(text: str) -> Iterator[tuple[str, TableEntry]]:
    value_at = json.JSONDecoder().raw_decode  # It gives the value there, and where that ends.
    configs, end = value_at(text, len('{"configs":'))
    end += len(',"tables":')
    while text[end + 1] == '"':  # After the opening brace, or a comma.
        table, end = value_at(text, end + 1)
        (*own, now, (*resume, then)), end = value_at(text, end + 1)
        yield table, TableEntry._make([*own, configs[now], Resume._make([*resume, configs[then]])])
