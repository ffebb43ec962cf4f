"""Kafka as the service sees it: logs, input offsets, and transactions fenced by an epoch.

A transaction ends in each partition by a marker of its own, and any of those can be lost. The
async methods stand in for `Cluster`, so that the service's own restore reads this model.
"""

from collections import defaultdict
from dataclasses import dataclass

from aiokafka.structs import OffsetAndMetadata

from blackjack_contracts import Connection

GROUP = "the group's offsets"  # Like any partition, they have a marker.


@dataclass(slots=True)
class Record:
    offset: int
    timestamp: int
    value: bytes
    headers: tuple = ()
    state: str = "committed"  # Or open, aborted or marker.
    writer: int | None = None


class Fenced(Exception):
    pass


class Log:
    connection = Connection()

    def __init__(self):
        self.records = defaultdict(list)  # By topic and partition.
        self.offsets = {}
        self.is_up, self.up_since = True, 0.0
        self._epochs = defaultdict(int)
        self._ongoing = defaultdict(dict)  # By writer: the places in its transaction, in order.
        self._open = defaultdict(list)  # By place: the records that no marker has ended.
        self._pending = {}  # By writer: offsets that no marker has ended.

    def append(self, place, value, time, headers=(), writer=None):
        records = self.records[place]
        records.append(record := Record(len(records), time, value, tuple(headers)))
        if writer is not None:
            record.state, record.writer = "open", writer
            self._open[place].append(record)
            self._ongoing[writer][place] = None

    def send_offsets(self, offsets, writer):
        self._pending[writer], self._ongoing[writer][GROUP] = offsets, None

    def end_transaction(self, writer, state, is_lost=lambda _: False):
        for place in self._ongoing.pop(writer, ()):
            if not is_lost(place):
                self.mark(place, writer, state)

    def mark(self, place, writer, state):
        """It ends all that the writer has open there, of whichever transaction."""
        if place == GROUP:
            pending = self._pending.pop(writer)
            self.offsets |= pending if state == "committed" else {}
            return
        for record in self._open[place]:
            if record.writer == writer:
                record.state = state
        self._open[place] = [record for record in self._open[place] if record.state == "open"]
        self.records[place].append(Record(len(self.records[place]), -1, b"", state="marker"))

    def held_by(self, writer):
        return [p for p, records in self._open.items() if any(r.writer == writer for r in records)]

    def fence(self, writer, is_lost):
        self.end_transaction(writer, "aborted", is_lost)
        self._epochs[writer] += 1
        return self._epochs[writer]

    def check_epoch(self, writer, epoch):
        if epoch != self._epochs[writer]:
            raise Fenced

    def stable(self, place):
        return self._open[place][0].offset if self._open[place] else len(self.records[place])

    def between(self, place, start, end, committed=True):
        states = ("committed",) if committed else ("committed", "open", "aborted")
        return [record for record in self.records[place][start:end] if record.state in states]

    async def starts(self, places):
        return dict.fromkeys(places, 0)

    async def ends(self, places, *, committed=True):
        return {p: self.stable(p) if committed else len(self.records[p]) for p in places}

    async def span(self, place):
        return 0, self.stable(place)

    async def offset_at(self, place, time):
        return next((r.offset for r in self.records[place] if r.timestamp >= time), None)

    async def group_offsets(self, _, places):
        return {place: self.offsets.get(place, OffsetAndMetadata(-1, "")) for place in places}

    async def read(self, place, start, end, *, committed=True):
        if records := self.between(place, start, end, committed):
            yield records
