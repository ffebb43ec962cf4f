"""What a follower keeps, and how it is fed."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from blackjack.record.continuity import Bookmark, TableHead
from blackjack_contracts.event_data import StoredEvent

CommandEvents = list[tuple[StoredEvent, bytes]]  # One command's events, with their stored bytes.


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Events that the projection lacks, each the next of its table, in whole commands."""

    commands: list[CommandEvents]
    heads: dict[str, TableHead]  # Of these events' tables, after them.
    bookmarks: dict[int, Bookmark]  # Those that have moved. A file has none.


class Unavailable(Exception):
    """The projection's store is away, or another writer was first. Nothing of the batch was kept,
    and the follower soon goes on from the projection's own heads and bookmarks.
    """


class Projection(ABC):
    """Its methods are called one at a time, on one thread that is not the event loop's."""

    reads_events = True  # Then an event from a later release stops it, at the version gate.
    answers_queries = False  # Then it stays ready without Kafka, and `why_not_ready` decides.
    needs_every_table = False  # Then even a single run refuses a copy that has lost events.
    batch_lines_max: int | None = None  # None takes all that has arrived as one batch.

    @abstractmethod
    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        """Of those that it knows, after all that it has taken. Asked before each batch."""

    @abstractmethod
    def bookmarks(self) -> Mapping[int, Bookmark]:
        """Where to go on from. Earlier ones are safe, since repeats are skipped."""

    @abstractmethod
    def take(self, batch: EventBatch) -> None:
        """Keep the batch. What is stored must hold the events and their heads together."""

    def known_seqs(self) -> Iterable[tuple[str, int]]:
        """Every table that it knows, once, with the seq of the latest event that it knows of."""
        return ()

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        """By table, where it can say: to tell an older copy of the record from a shorter fork."""
        return {}

    def tick(self) -> None:  # noqa: B027  (Not every projection has timed work.)
        """Called between batches, and several times a second while none comes."""

    def finish(self) -> None:  # noqa: B027
        """The record has ended, or the process is stopping: store what is still held."""

    def why_not_ready(self) -> str | None:
        """What keeps its store from working now. This alone is called on the event loop."""
        return None

    def set_caught_up(self, has_caught_up: bool) -> None:  # noqa: B027
        """True: its store has caught up in every partition. False: the record may contradict it."""

    def can_serve(self) -> bool:
        """Whether its store has caught up once, so that it is of use without Kafka."""
        return False

    def share(self, partitions: int) -> Collection[int]:
        """Which partitions are this process's now. Asked again each second."""
        return range(partitions)
