"""A record that follows an archive, and may begin before the archive ends."""

from contextlib import closing

from blackjack.record.archive.reader import Archive
from blackjack.record.continuity import Continuity, Fork, has_a_place
from blackjack.record.lines import Batches
from blackjack.record.stored import as_stored


class Overlap:
    def __init__(self, archive: Archive) -> None:
        self._known = Continuity(archive.heads())

    def removed_from(self, batches: Batches) -> Batches:
        """Whatever is not a true repeat is left in, for the reader to judge."""
        with closing(batches):
            for batch in batches:
                kept = [each for each in batch if not self._is_archived(each[1])]
                if kept or not batch:
                    yield kept

    def _is_archived(self, line: bytes) -> bool:
        try:
            event, line = as_stored(line)
            head = self._known.heads.get(event["table"]) if has_a_place(event) else None
            return bool(head and event["seq"] <= head.seq and not self._known.is_new(event, line))
        except (ValueError, Fork):
            return False
