"""Telling an exact repeat, such as an at-least-once sink writes, from a fork.

Each event leaves a hash of 8 bytes. A table's latest few are in memory, and the rest on the disk.
Unlike `Continuity`, this needs no unbroken chain, so it suits extracts and damaged records.
"""

from array import array
from dataclasses import dataclass

from blackjack.record.scratch import Scratch
from blackjack_contracts.fields import Json

BLOCK_EVENTS = 64  # This takes half a kilobyte for each table, and one write for each block.

GOES_BACK = (
    "seq goes back, and not to a repeat. If a Kafka consumer made this record, it may hold "
    "aborted events: read the topic again with isolation.level=read_committed. If MirrorMaker 2 "
    "copied the topic, it may have committed them in the copy: mirror the topic again with "
    "SOURCE.consumer.isolation.level=read_committed, where SOURCE is the source cluster's alias"
)

_EMPTY = bytes(8 * BLOCK_EVENTS)


@dataclass(slots=True)
class _Block:
    number: int
    hashes: "array[int]"
    seq: int = 0  # Of the table's latest event that was no repeat.


class Repeats:
    def __init__(self) -> None:
        self.count = 0
        self._blocks: dict[str, _Block] = {}
        self._disk = Scratch("blocks (name, number, hashes, PRIMARY KEY (name, number))")

    def has(self, table: str, seq: int, line: bytes) -> bool:
        """Whether this exact line came before. It is remembered either way."""
        number, index = divmod(seq, BLOCK_EVENTS)
        block = self._blocks.get(table)
        if block is None:
            block = self._blocks[table] = _Block(number, array("q", _EMPTY))
        elif block.number != number:
            self._turn(table, block, number)
        digest = hash(line)  # SipHash under this process's own key, so no forger can aim at it.
        if block.hashes[index] == digest:
            self.count += 1
            return True
        block.hashes[index], block.seq = digest, seq
        return False

    def covers(self, marker: Json) -> bool:
        """Whether a gap marker points at events that came before, as when exports overlap."""
        block = self._blocks.get(marker["table"])
        return block is not None and marker["from_seq"] <= block.seq

    def _turn(self, table: str, block: _Block, number: int) -> None:
        run = self._disk.run
        run("REPLACE INTO blocks VALUES (?, ?, ?)", table, block.number, block.hashes.tobytes())
        kept = run("SELECT hashes FROM blocks WHERE name = ? AND number = ?", table, number)
        block.number, block.hashes = number, array("q", kept[0] if kept else _EMPTY)
