"""What stands in the simulator where the service's worker and writer do. The restore is real."""

import json
import random
from collections import deque
from hashlib import sha256

from aiokafka import TopicPartition

from blackjack.serve.commit_point import CommitPoint, EventsEnd, offsets_header, with_metadata
from blackjack.serve.recovery import restore
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import LANES, Batch, PartitionConfig
from blackjack_contracts import Topics

TOPICS = Topics()
OLD_KEY, NEW_KEY = random.Random(1).randbytes(32), random.Random(2).randbytes(32)
KEYRINGS = (Keyring(OLD_KEY, [NEW_KEY]), Keyring(NEW_KEY, [OLD_KEY]))


class Crash(Exception):
    pass


def _finish(coroutine):
    """The model never waits, so this needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value


class Process:
    """One ownership of one partition. With `crash_losing` it ends at its first commit."""

    def __init__(self, world, number, keyring, crash_losing=None):
        self.world, self.number, self.log = world, number, world.log
        self.epoch = self.log.fence(number, lambda _: world.random.random() < 0.2)
        self._events = TopicPartition(TOPICS.events, number)
        for place in self.log.held_by(number):
            if place.partition == number and place.topic != TOPICS.dead_letters:
                self.log.mark(place, number, "aborted")
        config = PartitionConfig(
            TOPICS, world.partitions, keyring, snapshot_every=world.snapshot_every
        )
        restored = _finish(restore(self.log, config, number))
        self.partition, self.commit_point = restored.partition, restored.commit_point
        self.positions, self.restored_at = dict(self.commit_point.offsets), world.now
        if crash_losing:
            self.commit(Batch(), crash_losing, crash=True, always=True)
        self.commit(Batch(), always=restored.needs_repair)
        bets_end = len(self.log.records[TopicPartition(TOPICS.bets, number)])
        self.commit(self.partition.resume(world.wall, world.now, bets_end))
        self.commit(self.read({"control": None}))

    def read(self, limits):
        records = {}
        for lane, limit in limits.items():
            place = TopicPartition(TOPICS.of(lane), self.number)
            end = max(self.log.stable(place), self.positions[place])
            waiting = self.log.between(place, self.positions[place], end)
            records[lane] = deque(waiting[:limit])
            rest = waiting[len(records[lane]) :]
            self.positions[place] = rest[0].offset if rest else end
        return self.partition.process(records, self.world.wall)

    def poll(self):
        """Each topic's records arrive at their own pace."""
        choose = self.world.random.choice
        batch = self.read({lane: choose((0, 1, 3, None, None)) for lane in LANES})
        self.partition.add_expiries(batch, self.world.now, self.log.up_since)
        return batch

    def write(self, batch):
        """All of a transaction but its end. Returns the commit point that it would make."""
        world, log, number, end = self.world, self.log, self.number, self.commit_point.events

        def send(topic, value, headers=(), partition=number):
            log.append(TopicPartition(topic, partition), value, world.wall, headers, number)

        log.check_epoch(number, self.epoch)
        if lines := batch.lines:
            world.shown.append(lines)
            for line in lines:
                send(TOPICS.events, line, [offsets_header(self.positions)] * (line is lines[-1]))
            end = EventsEnd(len(log.records[self._events]), sha256(lines[-1]).hexdigest())
        for letter in batch.dead_letters:
            send(TOPICS.dead_letters, letter.model_dump_json().encode())
        for expiry in batch.expiries:
            world.check_window_had_its_time(json.loads(expiry.value), self.restored_at)
        for topic, partition, _, value, headers in (*batch.forwards, *batch.expiries):
            send(topic, value, headers, partition)
        for part in self.partition.snapshot_if_due(end.offset):
            send(TOPICS.snapshots, part)
        commit_point = CommitPoint(end, dict(self.positions))
        log.send_offsets(with_metadata(commit_point, self.commit_point), number)
        return commit_point

    def commit(self, batch, is_lost=lambda _: False, *, crash=False, always=False):
        if not (batch or always or self.positions != self.commit_point.offsets):
            return
        self.commit_point = self.write(batch)
        self.log.end_transaction(self.number, "committed", is_lost)
        if not crash and self._events in self.log.held_by(self.number):
            self.log.mark(self._events, self.number, "committed")
        if self._events not in self.log.held_by(self.number):
            lines = batch.lines
            self.world.note_windows(map(json.loads, lines))
        if crash:
            raise Crash
        self.partition.committed(batch, self.world.now)

    def commit_what_hangs(self):
        """The service takes some seconds to notice."""
        if (places := self.log.held_by(self.number)) and self.world.random.random() < 0.3:
            self.log.check_epoch(self.number, self.epoch)
            for place in places:
                self.log.mark(place, self.number, "committed")
