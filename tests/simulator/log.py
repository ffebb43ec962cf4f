"""Kafka as the service sees it: logs, input offsets, and transactions fenced by an epoch."""

from collections import defaultdict
from typing import NamedTuple


class Record(NamedTuple):
    offset: int
    timestamp: int
    value: bytes
    headers: tuple = ()


class Fenced(Exception):
    pass


class Log:
    def __init__(self):
        self.records = defaultdict(list)  # By topic and partition.
        self.offsets = defaultdict(int)  # By lane and partition.
        self.snapshots = {}  # The latest parts, by partition.
        self.is_up, self.up_since = True, 0.0
        self._epochs = defaultdict(int)

    def append(self, topic, partition, value, time, headers=()):
        records = self.records[topic, partition]
        records.append(Record(len(records), time, value, tuple(headers)))

    def fence(self, partition):
        self._epochs[partition] += 1
        return self._epochs[partition]

    def check_epoch(self, partition, epoch):
        if epoch != self._epochs[partition]:
            raise Fenced
