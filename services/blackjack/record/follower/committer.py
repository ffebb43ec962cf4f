"""A projection in two halves, so that several processes can share its work.

Workers do what can be done for each table alone, and hand the results to one committer. Only the
committer stores anything. A worker learns all that it knows from the committer, so a worker that
dies loses only work that the next start does again.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.follower.projection import EventBatch, Projection

GATHER_MS = 500  # A fetch of a few events costs almost as much as a fetch of a thousand.


class Worker(Projection):
    """The half that reads a share of the tables. `finish` hands over all that it still holds.

    Its committer may be in another process. So it only calls the committer's methods, and it passes
    and gets only values that can be pickled.
    """

    gather_ms = GATHER_MS

    def bookmarks(self) -> Mapping[int, Bookmark]:
        return {}  # The committer's bookmarks decide where a worker starts.


class Committer(Projection):
    """The half that stores. It passes any events that it is fed to a worker in its own process."""

    gather_ms = GATHER_MS

    def __init__(self, new_worker: Callable[[Any], Worker]) -> None:
        """`new_worker` makes a worker for a committer. It is pickled for each worker process."""
        self.new_worker = new_worker
        self._worker = worker = new_worker(self)
        self.reads_events, self.batch_lines_max = worker.reads_events, worker.batch_lines_max

    def heads(self, tables: Collection[str]) -> Mapping[str, TableHead]:
        return self._worker.heads(tables)

    def take(self, batch: EventBatch) -> None:
        self._worker.take(batch)

    def tick(self) -> None:
        self._worker.tick()

    def finish(self) -> None:
        self._worker.finish()

    def _renew_worker(self) -> None:
        """Replace the worker. Call this whenever a new reading asks where to resume.

        The old worker hands over what it holds. The new one remembers no heads, which matters if
        worker processes have moved the tables on.
        """
        self._worker.finish()
        self._worker = self.new_worker(self)
