"""Every seed of a record. None may serve two rounds, since the first to end reveals it."""

from typing import NamedTuple

from blackjack.audit.verdict import Counts, Finding, SeedUse
from blackjack.log.scratch import Scratch


class _Use(NamedTuple):
    time: int
    table: str
    round: int
    seq: int
    standing: str


class Seeds:
    """About 100 bytes on the disk for each round."""

    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._disk = Scratch("seeds (commitment PRIMARY KEY, time, name, round, seq, standing)")

    def take(self, seed: SeedUse) -> Finding | None:
        """The later of two rounds is at fault, in whatever order they are heard."""
        key, run = bytes.fromhex(seed.commitment), self._disk.run
        use = _Use(seed.time, seed.table or "", seed.round or 0, seed.seq or 0, seed.standing)
        known = run("SELECT * FROM seeds WHERE commitment = ?", key)
        first, later = sorted((use, _Use(*known[1:]))) if known else (use, use)
        run("REPLACE INTO seeds VALUES (?, ?, ?, ?, ?, ?)", key, *first)
        if (first.table, first.round) == (later.table, later.round):
            return None  # A round that stands twice is a fault of the sequence.
        if later.standing:
            self._counts.count(later.standing, -1)
            self._counts.faulty += 1
        detail = f"its seed is that of round {first.round} at table {first.table}, which reveals it"
        return Finding("seed", detail, later.table, later.round, later.seq)
