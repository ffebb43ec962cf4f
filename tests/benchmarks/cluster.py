"""Hard starts, and the pause when one broker of three goes."""

import asyncio
import itertools
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from blackjack_contracts import ShowTable
from blackjack_contracts._kafka.connections import SILENCE_SECONDS_MAX
from blackjack_contracts.client import Client
from tests.benchmarks.figures import check, compare, tell
from tests.support.brokers import Brokers
from tests.support.casino import Casino
from tests.support.moves import send_compressed, table_in

PARTITIONS = 6
BARE = {"as it comes": {}, "tuned": {"request_timeout_ms": SILENCE_SECONDS_MAX * 1000}}
OUTAGE_SECONDS = 50  # Past aiokafka's own timeout.
PROBE_SECONDS = 0.1


async def starts(bootstrap):
    """One process starts on 256 partitions, and on 80,000 records of 16 KB in zstd"""
    with tempfile.TemporaryDirectory() as folder:
        async with Casino(bootstrap, Path(folder), 256) as casino:
            began = time.perf_counter()
            service = await casino.start().ready(240)
            tell("256 partitions: ready after", [time.perf_counter() - began], "s")
            tell("  peak memory", [service.peak_megabytes()], "MB")
        async with Casino(bootstrap, Path(folder), 1) as casino:
            await send_compressed(casino, casino.topics.control, "zstd", [2000] * 40)
            service = await casino.start().ready(240)
            check("the backlog: peak memory", [service.peak_megabytes()], "MB", at_most=300)


async def brokers(_):
    """The longest pause of any of 6 partitions, beside bare transactional producers"""
    with tempfile.TemporaryDirectory() as folder, Brokers.running(Path(folder, "k"), 3) as cluster:
        for harm in ("kill", "hang"):
            pauses = defaultdict(list)
            for node in (1, 2, 3):  # So the controller and each coordinator have their turn.
                for side, seconds in (await _pauses(cluster, Path(folder), harm, node)).items():
                    pauses[side].append(seconds)
            for side in pauses:
                tell(f"{harm}: {side}", pauses[side], "s")
            best = list(map(min, *(pauses[side] for side in BARE)))
            compare("  the service against the better", pauses["service"], best, at_most=1.5)


async def _pauses(cluster, folder, harm, node):
    """All sides meet the same fault at the same time."""
    successes = defaultdict(list)  # Their times, by side and partition.
    async with (
        Casino(cluster.address, folder, PARTITIONS) as casino,
        Casino(cluster.address, folder, PARTITIONS) as unserved,
        Client(casino.connection, timeout=120) as client,
    ):
        await casino.serve("--session-timeout-ms", 10_000)
        probes = []
        for number in range(PARTITIONS):
            await client.open_table(table := table_in(number, PARTITIONS), "single", "EUR")
            probes.append(_keep_asking(client, table, successes["service", number]))
            probes += [_keep_committing(unserved, s, number, successes[s, number]) for s in BARE]
        tasks = list(map(asyncio.create_task, probes))
        await asyncio.sleep(5)
        began = time.perf_counter()
        await getattr(cluster, harm)(node)
        while time.perf_counter() < began + OUTAGE_SECONDS and not all(
            len([at for at in times if at > began + 3]) > 20 for times in successes.values()
        ):
            await asyncio.sleep(0.5)
        ended = time.perf_counter()
        for task in tasks:
            task.cancel()
        await cluster.revive()
        await asyncio.wait(tasks, timeout=10)
        audit = await casino.blackjack("audit", "verify")
        if audit.returncode:
            raise AssertionError(f"the audit failed: {audit.stdout}")
    pauses = defaultdict(float)
    for (side, _), times in successes.items():
        moments = [began, *(at for at in times if began < at < ended), ended]
        pauses[side] = max(pauses[side], *(b - a for a, b in itertools.pairwise(moments)))
    return pauses


async def _keep_asking(client, table, times):
    """The service's side is the whole way: a gateway's command, and its committed answer."""
    for count in itertools.count():
        await client.send(ShowTable(id=f"show-{count}", table=table))
        times.append(time.perf_counter())
        await asyncio.sleep(PROBE_SECONDS)


async def _keep_committing(casino, side, number, times):
    name = f"{casino.topics.prefix}-{side}-{number}"
    while True:
        options = casino.connection.options() | BARE[side]
        with suppress(KafkaError):  # It starts again after any error.
            async with AIOKafkaProducer(**options, transactional_id=name) as producer:
                while True:
                    async with producer.transaction():
                        await producer.send_and_wait(casino.topics.events, b"{}", partition=number)
                    times.append(time.perf_counter())
                    await asyncio.sleep(PROBE_SECONDS)
        await asyncio.sleep(PROBE_SECONDS)
