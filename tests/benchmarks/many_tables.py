"""A table for every player."""

import gc
import time
from collections import deque
from types import SimpleNamespace

import orjson

from blackjack.serve.runtime import snapshot
from blackjack.serve.runtime.keys import Keyring, new_key
from blackjack.serve.runtime.partition import Partition, PartitionConfig
from blackjack_contracts import Topics
from tests.benchmarks.figures import check, compare, tell
from tests.support.tools import memory_of

TABLES = 1_000_000
BATCH = 1000


async def million(_bootstrap):
    """A million players' own tables in one partition, without Kafka; one in ten is closed"""
    config = PartitionConfig(Topics(), 1, Keyring(new_key()))
    partition, before = Partition(0, config), _resident_bytes()
    _open(partition, range(TABLES // 10))
    few = snapshot.encode(partition.tables.by_id.texts(), 0)
    _open(partition, range(TABLES // 10, TABLES))
    each = (_resident_bytes() - before - sum(map(len, few))) / TABLES
    check("memory for each", [each / 1000], "KB", at_most=1)
    many = snapshot.encode(partition.tables.by_id.texts(), 0)
    tell("snapshot for each", [sum(map(len, many)) / TABLES / 1000], "KB")
    del partition
    short, long = _recover(few, config, TABLES // 10), _recover(many, config, TABLES)
    tell("recovery of a tenth", [short], "s")
    tell("of all", [long], "s")
    compare("time for each table, the one against the other", [long / 10], [short], at_most=1.2)


def _open(partition, numbers):
    for start in numbers[::BATCH]:
        commands = []
        for number in range(start, start + BATCH):
            own = {"table": f"table-{number}", "id": f"open-{number}", "type": "open_table"}
            rules = {"player": f"player-{number}"}
            commands.append(own | {"mode": "single", "currency": "EUR", "rules": rules})
            if number % 10 == 0:
                commands.append(own | {"id": f"close-{number}", "type": "close_table"})
        values = map(orjson.dumps, commands)
        records = deque(SimpleNamespace(offset=0, timestamp=1, value=v, headers=()) for v in values)
        partition.process({"control": records}, int(time.time() * 1000))


def _recover(parts, config, expected):
    began, partition = time.perf_counter(), Partition(0, config)
    for table in snapshot.decode(parts).tables:
        partition.adopt(table)
    partition.resume(int(time.time() * 1000), time.monotonic(), 0)
    if len(partition.tables.by_id) != expected:
        raise AssertionError("tables were lost")
    return time.perf_counter() - began


def _resident_bytes():
    gc.collect()
    return 1024 * memory_of("self")
