"""Checking that a record still has every event that a projection knows.

A restore from an older copy can lose a table's last events, or a whole table. No later event need
ever contradict them, so only a search of the record can show the loss. The projection is given
nothing until that search has succeeded. So a follower that stops here stops again at each start.
"""

from collections.abc import Callable, Iterable
from contextlib import aclosing
from functools import partial
from hashlib import sha256

from blackjack.record.continuity import Fork, LostEvents
from blackjack.record.follower.feeder import Feeder, read_ahead
from blackjack.record.follower.intake import event_at
from blackjack.record.follower.projection import Projection
from blackjack.record.lines import Batches, NumberedLine


class Comparison:
    """One search of a record for the known events. Use it on the projection's thread."""

    def __init__(self, projection: Projection, is_wanted: Callable[[str], bool]) -> None:
        self._projection = projection
        # Each table's latest known seq, until the record has shown it.
        self.sought = {table: seq for table, seq in projection.known_seqs() if is_wanted(table)}
        # By partition, where the first event stands that the projection lacks.
        self.first_new: dict[int | None, int] = {}

    def search(self, lines: Iterable[NumberedLine], partition: int | None) -> None:
        """Look through these lines, or raise Fork.

        An event's hash covers the events before it, so only heads are compared.
        """
        events = [(each[0], *event_at(each, partition)) for each in lines]
        heads = self._projection.heads({event["table"] for _, event, _ in events})
        for number, event, line in events:
            table, seq = event["table"], event["seq"]
            if table not in heads or seq > heads[table].seq:
                self.first_new.setdefault(partition, number)
            elif seq == heads[table].seq and sha256(line).hexdigest() != heads[table].hash:
                raise Fork(event, "is already known, with other bytes")
            self.found(table, seq)
        self._projection.tick()

    def first_sought_seq(self, lines: Iterable[NumberedLine]) -> int | None:
        """The seq of the first of a file's events whose table is sought."""
        events = (event_at(each, None)[0] for each in lines)
        return next((event["seq"] for event in events if event["table"] in self.sought), None)

    def found(self, table: str, seq: int) -> None:
        if self.sought.get(table, seq + 1) <= seq:
            del self.sought[table]

    def finish(self) -> None:
        """Raise LostEvents if the record has ended without an event that is sought."""
        if self.sought:
            raise LostEvents(self.sought)


async def compare_file(feeder: Feeder, batches: Batches, *, follow: bool) -> None:
    """Raise Fork if a file that holds the record from its start has lost events.

    The first event of a known table shows whether the file starts there. A file that goes on from
    an earlier one is not compared. A single run may also be given only other tables, or an older
    copy.
    """
    comparison = await feeder.call(lambda: Comparison(feeder.projection, lambda _: True))
    if not comparison.sought:
        return
    first: int | None = None
    async with aclosing(read_ahead(batches)) as coming:
        while comparison.sought and (batch := await anext(coming, None)):
            first = first or await feeder.call(partial(comparison.first_sought_seq, batch))
            if first and first > 1:
                return
            await feeder.call(partial(comparison.search, batch, None))
    if follow or (first and comparison.first_new):
        comparison.finish()
