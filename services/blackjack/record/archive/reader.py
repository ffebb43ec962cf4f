"""Reading an archive. Every file is checked against the hash that names it, to detect damage."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from hashlib import sha256
from itertools import takewhile
from typing import Literal

import cramjam
import orjson
from pydantic import TypeAdapter

from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as, shown
from blackjack.record.archive import segment
from blackjack.record.archive.location import Location
from blackjack.record.archive.manifest import (
    FORMAT,
    MANIFEST,
    VERSION,
    Manifest,
    Part,
    TableEntry,
    unpack_index,
)
from blackjack.record.continuity import Bookmark, Continuity, Fork, TableHead
from blackjack.record.events import chained_event
from blackjack.record.gate import TooNew
from blackjack.record.lines import Batches, NumberedLine
from blackjack.record.period import Period

BATCH_LINES = 2000

Kind = Literal["segments", "indexes", "volumes"]
PARTS = TypeAdapter(tuple[Part, ...])


def is_archive(name: str) -> bool:
    """Whether this is an archive, even one that has lost its manifest.

    Otherwise its segments would be read as plain files.
    """
    location = Location(name)
    with failing_as(f"Can't read {shown(name)}"):
        try:
            return any(location.info(each) for each in (MANIFEST, "segments"))
        except PermissionError:
            # S3 also says this of a missing file, to a login that may not list the bucket.
            if (location.info("") or {}).get("type") == "file":
                return False
            raise


def file_name(kind: Kind, number: int, digest: str) -> str:
    """A folder holds a thousand segments. The hash keeps two writers from sharing a name."""
    suffix = "jsonl" if kind == "segments" else "json"
    return f"{kind}/{number // 1000:06}/{number:09}-{digest[:16]}.{suffix}.zst"


class Archive:
    """An archive as it stood when it was opened, or last refreshed."""

    def __init__(self, url: str, location: Location | None = None) -> None:
        self.url, self._location = url, location or Location(url)
        self.refresh()

    def refresh(self) -> None:
        self.manifest_bytes = self._location.read(MANIFEST)
        try:
            stored = orjson.loads(self.manifest_bytes)
            if type(stored) is not dict or stored.get("format") != FORMAT:
                raise ValueError("it is not a blackjack archive's")
            if type(stored.get("v")) is int and stored["v"] > VERSION:
                raise CannotRun(
                    f"The archive {shown(self.url)} has format version {stored['v']}, which is "
                    "from a later release. It was left as it is: upgrade blackjack."
                )
            self.manifest = Manifest.from_json(stored)
        except ValueError as error:
            raise self._damaged(MANIFEST, str(error).partition("\n")[0]) from None

    @property
    def bookmarks(self) -> dict[int, Bookmark]:
        """Each partition's last archived event, if it was written from the topic."""
        return self.manifest.bookmarks

    def heads(self) -> dict[str, TableHead]:
        return {table: entry.head for table, entry in self.each_entry()}

    def entries(self, before: int | None = None) -> dict[str, TableEntry]:
        """Every table's entry, as it was before the segment of that number, or as it is now."""
        return dict(self.each_entry(before))

    def each_entry(
        self, before: int | None = None, after: int = 0
    ) -> Iterator[tuple[str, TableEntry]]:
        """The entries one at a time. A table's later entry replaces its earlier one.

        Tables that have no event after the segment numbered `after` may be left out.
        """
        volumes = [v for v in self.manifest.volumes if before is None or v.number < before]
        if volumes and not after:
            yield from self._entries_in(volumes[-1])
            after = volumes[-1].number
        for part in takewhile(lambda each: each.number != before, self.segments(after=after)):
            yield from self._entries_in(part)

    def segments(self, period: Period | None = None, after: float = 0) -> Iterator[Part]:
        def is_wanted(part: Part) -> bool:
            return part.number > after and (period is None or part.overlaps(period))

        for volume in filter(is_wanted, self.manifest.volumes):
            listed = PARTS.validate_json(self.read("volumes", volume.number, volume.data))
            yield from filter(is_wanted, listed)
        yield from filter(is_wanted, self.manifest.segments)

    def hashes_at(self, seqs: Mapping[str, int], period: Period | None = None) -> dict[str, str]:
        """The hashes of the archived events at these tables' seqs, if they are in the `period`."""
        sought, found = dict(seqs), {}
        for part in takewhile(lambda _: sought, self.segments(period)):
            index = self.index_of(part)
            here = {t: sought.pop(t) for t in index.keys() & sought if index[t].seq >= sought[t]}
            for table, run in self.runs_of(part, here.__contains__) if here else ():
                position = here[table] - orjson.loads(run[0][1])["seq"]
                if 0 <= position < len(run):
                    found[table] = sha256(run[position][1]).hexdigest()
        return found

    def index_of(self, part: Part) -> dict[str, TableEntry]:
        return dict(self._entries_in(part))

    def _entries_in(self, part: Part) -> Iterator[tuple[str, TableEntry]]:
        return unpack_index(self.read("indexes", part.number, part.index).decode())

    def runs_of(
        self, part: Part, is_wanted: Callable[[str], bool] = lambda _: True
    ) -> Iterator[tuple[str, list[NumberedLine]]]:
        return segment.unpack(self.read("segments", part.number, part.data), part.before, is_wanted)

    def batches(self, is_wanted: Callable[[str], bool] = lambda _: True, after: int = 0) -> Batches:
        """The wanted tables' events, in the order in which they were archived."""
        for part in self.segments(after=after):
            batch: list[NumberedLine] = []
            for _, run in self.runs_of(part, is_wanted):
                batch += run
                if len(batch) >= BATCH_LINES:
                    yield batch
                    batch = []
            if batch:
                yield batch

    def lines(self) -> Iterator[NumberedLine]:
        return (line for batch in self.batches() for line in batch)

    def read(self, kind: Kind, number: int, digest: str) -> bytes:
        return bytes(cramjam.zstd.decompress(self.fetch(kind, number, digest)))

    def fetch(self, kind: Kind, number: int, digest: str) -> bytes:
        name = file_name(kind, number, digest)
        data = self._location.read(name)
        if sha256(data).hexdigest() != digest:
            raise self._damaged(name, "its SHA-256 is not the one in the manifest")
        return data

    def _damaged(self, name: str, cause: str) -> CannotRun:
        return CannotRun(
            f"The file {name} in the archive {shown(self.url)} is damaged or half-written: "
            f"{cause}. Put it back from another copy."
        )


class Overlap:
    """The overlap of an archive with a record that follows it, and may begin before it ends."""

    def __init__(self, archive: Archive) -> None:
        self._known = Continuity(archive.heads())

    def removed_from(self, batches: Batches) -> Batches:
        """Drop the archived events. Anything but a true repeat stays, for the reader to judge."""
        with closing(batches):
            for batch in batches:
                kept = [each for each in batch if not self._is_archived(each[1])]
                if kept or not batch:
                    yield kept

    def _is_archived(self, line: bytes) -> bool:
        try:
            event, line = chained_event(line)
            head = self._known.heads.get(event["table"])
            return bool(head and event["seq"] <= head.seq and not self._known.is_new(event, line))
        except (ValueError, TooNew, Fork):
            return False
