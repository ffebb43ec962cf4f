"""Every seed of a record. None may serve two rounds, since the first to end reveals it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from blackjack.audit.verdict import Counts, Finding, SeedUse
from blackjack.record.lines import NumberedLine
from blackjack.record.rounds import RecordedRound
from blackjack.record.scratch import Scratch
from blackjack.record.stored import as_stored
from blackjack_contracts.fields import Json
from blackjack_contracts.game.shoe import commitment_to

_REUSED = "its seed is that of round {1} at table {0}, so its cards could be known in advance"


class _Use(NamedTuple):
    time: int
    table: str
    round: int
    seq: int
    standing: str


class Seeds:
    """Finds seeds that are used twice. It keeps about 100 bytes on the disk for each round."""

    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._disk = Scratch("seeds (commitment PRIMARY KEY, time, name, round, seq, standing)")

    def take(self, seed: SeedUse) -> Finding | None:
        """Return a finding if the seed is known. The round played later is the one at fault."""
        key, run = bytes.fromhex(seed.commitment), self._disk.run
        use = _Use(seed.time, seed.table or "", seed.round or 0, seed.seq or 0, seed.standing)
        known = run("SELECT * FROM seeds WHERE commitment = ?", key)
        first, later = sorted((use, _Use(*known[1:]))) if known else (use, use)
        run("REPLACE INTO seeds VALUES (?, ?, ?, ?, ?, ?)", key, *first)
        if (first.table, first.round) == (later.table, later.round):
            return None  # A round that appears twice is reported as a fault of the sequence.
        if later.standing:
            self._counts.count(later.standing, -1)
            self._counts.faulty += 1
        detail = _REUSED.format(first.table, first.round)
        return Finding("seed", detail, later.table, later.round, later.seq)


class SeedSightings:
    """Where each seed is committed to or revealed, for checking one round without the others."""

    def __init__(self) -> None:
        self._disk = Scratch(
            "seen (commitment, time, name, seq, round, PRIMARY KEY (commitment, time, name, seq))"
        )

    def watching(self, lines: Iterable[NumberedLine]) -> Iterator[NumberedLine]:
        for number, line in lines:
            # Only these lines need parsing. A JSON escape could spell either type.
            if b"round_opened" in line or b"round_ended" in line or b"\\u" in line:
                with suppress(ValueError):  # The reader of the lines reports it.
                    self.take(as_stored(line)[0])
            yield number, line

    def take(self, event: Json) -> None:
        location = [event.get(name) for name in ("time", "table", "seq", "round")]
        if (commitment := _commitment_in(event)) and list(map(type, location)) == [
            int,
            str,
            int,
            int,
        ]:
            with suppress(OverflowError):
                self._disk.run("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", commitment, *location)

    def reuse_by(self, round_: RecordedRound) -> Finding | None:
        """Return a finding if another round, at any table, had the seed before this one ended."""
        first, last = round_.events[0], round_.events[-1]
        for time, table, seq, number in self._disk.rows(
            "SELECT time, name, seq, round FROM seen WHERE commitment = ? ORDER BY time, seq",
            _commitment_in(first) or _commitment_in(last),
        ):
            is_earlier = seq < last["seq"] if table == round_.table else time <= last["time"]
            if (table, number) != (round_.table, round_.number) and (
                is_earlier or not round_.ended
            ):
                detail = _REUSED.format(table, number)
                return Finding("seed", detail, round_.table, round_.number, first["seq"])
        return None


def _commitment_in(event: Json) -> bytes | None:
    with suppress(KeyError, TypeError, ValueError):
        if event["type"] == "round_opened":
            return bytes.fromhex(event["commitment"])
        if event["type"] == "round_ended":
            return bytes.fromhex(commitment_to(bytes.fromhex(event["seed"])))
    return None
