"""How far a reader has got: in each table's chain, and in each partition of the events topic."""

from typing import NamedTuple


class TableHead(NamedTuple):
    """A table's latest event."""

    seq: int
    hash: str
    time: int


class Bookmark(NamedTuple):
    """A partition's latest event that was read. A restored topic has other offsets, so it counts
    only while the topic has so many `partitions`, and an event with that `hash` at that `offset`.
    """

    offset: int
    hash: str
    partitions: int
