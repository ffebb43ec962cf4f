"""What stands in the simulator where the service's worker does: restore, poll and commit."""

import json
import random
from collections import deque

from blackjack.host import snapshot
from blackjack.host.keys import Keyring
from blackjack.host.partition import LANES, Layout, Partition
from blackjack_contracts import Topics

TOPICS = Topics()
OLD_KEY, NEW_KEY = random.Random(1).randbytes(32), random.Random(2).randbytes(32)
KEYRINGS = (Keyring(OLD_KEY, [NEW_KEY]), Keyring(NEW_KEY, [OLD_KEY]))


class Process:
    """One ownership of one partition."""

    def __init__(self, world, number, keyring):
        self.world, self.number, log = world, number, world.log
        self.epoch = log.fence(number)
        layout = Layout(TOPICS, world.partitions, keyring, snapshot_every=world.snapshot_every)
        try:
            start = snapshot.decode(log.snapshots.get(number, []))
        except snapshot.UnusableSnapshot:
            start = None
        self.partition = Partition(number, layout, start)
        for record in log.records[TOPICS.events, number][start.events_offset if start else 0 :]:
            self.partition.absorb(record.value)
        self.positions = {lane: log.offsets[lane, number] for lane in LANES}
        self.restored_at = world.now
        self.commit(self.partition.resume(world.wall, world.now))
        self.commit(self.read({"control": None}))

    def read(self, limits):
        records = {}
        for lane, limit in limits.items():
            waiting = self.world.log.records[TOPICS.of(lane), self.number][self.positions[lane] :]
            records[lane] = deque(waiting[:limit])
            self.positions[lane] += len(records[lane])
        return self.partition.process(records, self.world.wall)

    def poll(self):
        """Each topic's records arrive at their own pace."""
        choose = self.world.random.choice
        batch = self.read({lane: choose((0, 1, 3, None, None)) for lane in LANES})
        self.partition.add_expiries(batch, self.world.now, self.world.log.up_since)
        return batch

    def commit(self, batch):
        world, log, number = self.world, self.world.log, self.number
        if not batch:
            return
        log.check_epoch(number, self.epoch)
        for answer in batch.answers:
            for line in answer.lines:
                log.append(TOPICS.events, number, line, world.wall)
            world.note_windows(map(json.loads, answer.lines))
        for letter in batch.dead_letters:
            world.dead_letters.append(letter.model_dump())
        for expiry in batch.expiries:
            world.check_window_had_its_time(json.loads(expiry.value), self.restored_at)
        for topic, partition, _, value, headers in (*batch.forwards, *batch.expiries):
            log.append(topic, partition, value, world.wall, headers)
        if parts := self.partition.snapshot_if_due(len(log.records[TOPICS.events, number])):
            log.snapshots[number] = parts
            world.snapshots_written += parts
        for lane, position in self.positions.items():
            log.offsets[lane, number] = position
        self.partition.committed(batch, world.now)
