"""Each table's events, once and in order: repeats are skipped, and a gap or a fork is an error."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

from blackjack.common.errors import CannotRun

RECENT_EVENTS = 20_000  # A mirror repeats what was in flight. The chain proves older repeats.

_Chained = Mapping[str, Any]  # An event that has a table, seq, prev and time.
_Event = TypeVar("_Event", bound=_Chained)


class TableHead(NamedTuple):
    """A table's latest event."""

    seq: int
    hash: str
    time: int


class Bookmark(NamedTuple):
    """The latest event that was read in a partition.

    A restored topic has other offsets. So a bookmark counts only while the topic has that many
    `partitions`, and an event with that `hash` at that `offset`.
    """

    offset: int
    hash: str
    partitions: int


_BEFORE_THE_FIRST = TableHead(0, "", 0)


class Gap(CannotRun):
    def __init__(self, event: _Chained, known: int) -> None:
        super().__init__(
            f"There is a gap in the table {event['table']!r}: seq {event['seq']} comes "
            f"where {known + 1} is due. Supply the missing events. This command needs the "
            "whole record, and can't use a partial export."
        )


class Fork(CannotRun):
    def __init__(self, event: _Chained, why: str) -> None:
        super().__init__(
            f"There is a fork in the table {event['table']!r}: seq {event['seq']} {why}. "
            "Check that this is the right record, and that 'archive restore' has finished with it. "
            "If so, these are two histories: see 'After a fork' in docs/recovery.md."
        )


class LostEvents(Fork):
    """The record lacks known events. `seqs` has the latest known seq of each such table."""

    def __init__(self, seqs: Mapping[str, int]) -> None:
        table = min(seqs)
        others = f" (it falls short in {len(seqs):,} tables in all)" if len(seqs) > 1 else ""
        why = f"was read before, but the record no longer has it{others}"
        super().__init__({"table": table, "seq": seqs[table]}, why)


class Continuity:
    def __init__(self, heads: Mapping[str, TableHead] | None = None) -> None:
        self.heads = dict(heads or {})
        # The latest repeat of each table that has not come up to its head, which would prove it.
        self.unproved: dict[str, TableHead] = {}
        self._runs: dict[str, tuple[int, list[str]]] = {}  # The latest hashes, from that seq on.
        self._remembered = 0

    def is_new(self, event: _Chained, line: bytes) -> bool:
        """True for its table's next event, which becomes the head. Raises Gap or Fork."""
        if self._extends([(event, line)]):
            return True
        head = self.heads.get(event["table"], _BEFORE_THE_FIRST)
        if event["seq"] > head.seq + 1:
            raise Gap(event, head.seq)
        if event["seq"] > head.seq:
            raise Fork(event, "does not follow the event that was read before it")
        self._check_repeat(event, digest := sha256(line).hexdigest(), head)
        self._remember(event, [digest])
        return False

    def new_among(self, events: list[tuple[_Event, bytes]]) -> list[tuple[_Event, bytes]]:
        """The new ones among several events of one table. It costs less than `is_new` on each."""
        return events if self._extends(events) else [e for e in events if self.is_new(*e)]

    def _extends(self, events: list[tuple[_Event, bytes]]) -> bool:
        first, hashes = events[0][0], []
        seq, digest, _ = self.heads.get(first["table"]) or (0, first["prev"], 0)
        for event, line in events:
            if event["seq"] != (seq := seq + 1) or event["prev"] != digest:
                return False
            hashes.append(digest := sha256(line).hexdigest())
        self.heads[first["table"]] = TableHead(seq, digest, event["time"])
        self._remember(first, hashes)
        return True

    def _remember(self, first: _Chained, hashes: list[str]) -> None:
        if self._remembered > RECENT_EVENTS:
            self._runs, self._remembered = {}, 0
        self._remembered += len(hashes)
        start, run = self._runs.get(first["table"]) or (0, [])
        if first["seq"] == start + len(run):
            run += hashes
        elif not start <= first["seq"] < start + len(run):
            self._runs[first["table"]] = first["seq"], hashes

    def prove(self, hashes_at: Callable[[dict[str, int]], Mapping[str, str]]) -> None:
        """Once the record has ended, check that the events skipped as repeats really were repeats.

        `hashes_at` takes a seq for each table, and returns the hashes of those that it knows.
        """
        unproved, self.unproved = self.unproved, {}
        seqs = {table: repeat.seq for table, repeat in unproved.items()}
        for table, digest in hashes_at(seqs).items() if seqs else ():
            if digest != unproved[table].hash:
                event = {"table": table, "seq": seqs[table]}
                raise Fork(event, "was read before, with different content")

    def _check_repeat(self, event: _Chained, digest: str, head: TableHead) -> None:
        table, seq = event["table"], event["seq"]
        known = head.hash if seq == head.seq else self._hash_of(table, seq)
        # A table's time never goes back, so play after a lossy restore shows at its first event.
        if known not in (None, digest) or event["time"] > head.time:
            raise Fork(event, "was read before, with different content")
        if self._hash_of(table, seq - 1) not in (None, event["prev"]):
            raise Fork(event, "does not follow the event that was read before it")
        if seq == head.seq:
            self.unproved.pop(table, None)
        elif known is None:
            self.unproved[table] = TableHead(seq, digest, event["time"])

    def _hash_of(self, table: str, seq: int) -> str | None:
        start, run = self._runs.get(table) or (0, [])
        return run[seq - start] if start <= seq < start + len(run) else None
