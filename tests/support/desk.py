"""One partition with its logbook and health, and no broker: every batch commits at once."""

import json
import time
from collections import deque
from types import SimpleNamespace

import pytest
import structlog
from aiokafka import TopicPartition

from blackjack.common import logs
from blackjack.common.clock import wall_time
from blackjack.common.logs import RateLimit
from blackjack.serve.health import Health
from blackjack.serve.metrics import Metrics
from blackjack.serve.runtime.keys import Keyring, new_key
from blackjack.serve.runtime.partition import Batch, Partition, PartitionConfig
from blackjack.serve.telemetry import Telemetry
from blackjack_contracts.topics import Topics
from tests.support.crowd import lane_of
from tests.support.manual import assert_documented
from tests.support.tools import json_lines


@pytest.fixture
def logged(capfd, monkeypatch):
    """`logged()` gives the lines since it was last called. No period ends by itself."""
    monkeypatch.setattr(logs, "rate_limit", RateLimit(seconds=3600))
    logs.configure_structlog("info", "json")

    def lines():
        found = json_lines(capfd.readouterr().err)
        assert_documented(found)
        return found

    yield lines
    structlog.reset_defaults()


class Desk:
    def __init__(self, partitions=1, **telemetry_options):
        config = PartitionConfig(Topics(), partitions, Keyring(new_key()))
        self.partition, self.telemetry = (
            Partition(0, config),
            Telemetry(Metrics(version="0", key_id=config.keyring.active_id), **telemetry_options),
        )
        self.steady_since = time.monotonic()
        self.monitor = SimpleNamespace(
            steady_since=lambda _: self.steady_since,
            trouble=lambda _: None,
            has_broker=True,
            ends={},
            frozen={},
        )
        self.worker = SimpleNamespace(
            partition=self.partition, offsets={}, last_turn=time.monotonic()
        )
        context = SimpleNamespace(config=config, monitor=self.monitor, telemetry=self.telemetry)
        self.manager = SimpleNamespace(
            context=context, workers={0: self.worker}, assigned={0}, restoring=[]
        )
        self.health = Health(self.manager)
        self.events = []

    def send(self, *commands, waited_ms=0, at=None):
        """One batch, of commands or raw bytes."""
        at, records = at or wall_time(), {}
        for offset, command in enumerate(commands):
            is_raw = isinstance(command, bytes)
            value = command if is_raw else json.dumps(command).encode()
            record = SimpleNamespace(
                offset=offset, timestamp=at - waited_ms, value=value, headers=[]
            )
            records.setdefault("bets" if is_raw else lane_of(command), deque()).append(record)
        return self.play(records, at)

    def play(self, records, at):
        report = self.telemetry.new_report(0)
        return self.commit(self.partition.process(records, at, report.add), report)

    def commit(self, batch, report):
        self.telemetry.committed(batch, report)
        events = [json.loads(line) for line in batch.lines]
        self.events += events
        return events

    def open(self, table="roma", mode="live", currency="EUR"):
        command = {"type": "open_table", "id": f"open-{table}", "table": table, "by": "lobby"}
        self.send(command | {"mode": mode, "currency": currency})
        return self

    def in_round(self, kind, id_, table="roma", **fields):
        round_id = self.partition.tables.by_id[table].round.id
        return {"type": kind, "id": id_, "table": table, "round_id": round_id, **fields}

    def bet(self, id_, table="roma", **fields):
        usual = {"player": f"player-{id_}", "currency": "EUR", "stakes": {"1": 500}}
        return self.in_round("place_bet", id_, table, **usual | fields)

    def expire(self):
        """End every open window, as the service does."""
        for table in self.partition.tables.by_id.values():
            self.partition.timers.watch(table, 0)
        self.partition.add_expiries(due := Batch(), now=1e9, steady_since=0)
        records = {}
        for topic, _, _, value, headers in due.expiries:
            record = SimpleNamespace(offset=0, timestamp=wall_time(), value=value, headers=headers)
            records.setdefault(topic.rpartition(".")[2], deque()).append(record)
        return self.play(records, wall_time())

    def lag_behind(self, records):
        place = TopicPartition(Topics().bets, 0)
        self.worker.offsets[place], self.monitor.ends[place] = 10, 10 + records

    def lose_the_key(self):
        self.partition.tables._seeds = Keyring(new_key())
        report = self.telemetry.new_report(0)
        return self.commit(
            self.partition.resume(wall_time(), time.monotonic(), 0, report.add), report
        )

    def metrics(self):
        return self.health.exposition()
