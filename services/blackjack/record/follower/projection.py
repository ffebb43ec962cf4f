"""The interface between a follower's store and the code that feeds it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from blackjack.record.continuity import Bookmark, TableHead
from blackjack_contracts.event_data import StoredEvent

CommandEvents = list[tuple[StoredEvent, bytes]]  # One command's events, with their stored bytes.


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Whole commands that the projection lacks. Each event is the next of its table."""

    commands: list[CommandEvents]
    heads: dict[str, TableHead]  # The heads of these commands' tables, after them.
    bookmarks: dict[int, Bookmark]  # Those that have moved. A file has none.


class Unavailable(Exception):
    """The projection's store is away, or another writer was first. Nothing of the batch was kept,
    and the follower soon goes on from the projection's own heads and bookmarks.
    """


class Projection(ABC):
    """What a follower keeps. Its methods are called one at a time, off the event loop's thread."""

    reads_events = True  # Events pass the version gate. Otherwise only their chain is checked.
    answers_queries = False  # If set, it stays ready without Kafka, and `why_not_ready` decides.
    needs_every_table = False  # If set, even a single run refuses a copy that has lost events.
    tracks_time = False  # If set, `has_read_to` is called about once a second.
    batch_lines_max: int | None = None  # None takes all that has arrived as one batch.
    gather_ms = 0  # How long Kafka may hold a fetch until more events come, which saves CPU.

    @abstractmethod
    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        """The known tables' heads, after all that it has taken. Called before each batch."""

    @abstractmethod
    def bookmarks(self) -> Mapping[int, Bookmark]:
        """Where to resume. An earlier bookmark is safe, since repeats are skipped."""

    @abstractmethod
    def take(self, batch: EventBatch) -> None:
        """Keep the batch. The events and their heads must be stored together."""

    def known_seqs(self) -> Iterable[tuple[str, int]]:
        """Every table that it knows, once, with the seq of the latest event that it knows of."""
        return ()

    def hashes_at(self, seqs: Mapping[str, int]) -> Mapping[str, str]:
        """The hashes that it knows at these seqs. They tell an older copy from a shorter fork."""
        return {}

    def tick(self) -> None:  # noqa: B027  (Not every projection has timed work.)
        """Called between batches, and several times a second while none comes."""

    def finish(self) -> None:  # noqa: B027
        """The record has ended, or the process is stopping: store what is still held."""

    def why_not_ready(self) -> str | None:
        """What keeps its store from working now. Only this method is called on the event loop."""
        return None

    def set_caught_up(self, has_caught_up: bool) -> None:  # noqa: B027
        """Note that the store has caught up everywhere, or that the record may contradict it."""

    def has_read_to(self, time: int) -> None:  # noqa: B027
        """It has taken all that its partitions had committed at this time, in milliseconds."""

    def can_serve(self) -> bool:
        """Whether its store has caught up once, so that it is of use without Kafka."""
        return False

    def share(self, partitions: int) -> Collection[int]:
        """The partitions that this process should read now. Called again each second."""
        return range(partitions)
