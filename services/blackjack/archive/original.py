"""The archive that is being copied. Its copy needs its bookmarks as well as its events, since
only they show a reader where a trimmed topic goes on.
"""

from blackjack.archive.entries import Entries
from blackjack.record.archive.reader import Archive
from blackjack.record.continuity import Bookmark, TableHead
from blackjack.record.period import Period


class Original:
    def __init__(self, archive: Archive, copy: Archive) -> None:
        """Make this before the events are read, so that the copy gets all that `archive` has."""
        self._archive, self._copy = archive, copy
        self._segments_held = 0  # How many of the original's segments are known to be in the copy.
        self._events_at_first = copy.manifest.events if copy.bookmarks else 0

    def bookmarks(self, stored: Entries) -> dict[int, Bookmark]:
        """The latest bookmarks whose events are all in the copy. `stored` has the copy's heads."""
        found: dict[int, Bookmark] = {}
        for is_refreshed in (False, True):
            if is_refreshed:
                self._archive.refresh()
            if not self._is_held(stored):
                break
            self._segments_held = self._archive.manifest.segment_count
            # A copy that began with more events has later bookmarks of its own.
            if self._archive.manifest.events >= self._events_at_first:
                found = self._archive.bookmarks
        return found

    def _is_held(self, stored: Entries) -> bool:
        """Whether the copy has all of the original. It may have stopped early, or at a fork."""
        if self._copy.manifest.events < self._archive.manifest.events:
            return False
        passed: dict[str, TableHead] = {}  # Of the tables that have later events in the copy.
        for table, theirs in self._archive.each_entry(after=self._segments_held):
            passed.pop(table, None)  # This entry replaces the table's earlier one.
            ours = stored.get(table)
            if ours and ours.seq > theirs.seq:
                passed[table] = theirs.head
            elif not ours or ours.hash != theirs.hash:
                return False
        if not passed:
            return True
        since = Period(min(head.time for head in passed.values()))
        hashes = self._copy.hashes_at({table: head.seq for table, head in passed.items()}, since)
        return hashes == {table: head.hash for table, head in passed.items()}
