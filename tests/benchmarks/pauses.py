"""How long play pauses when a server or a broker fails."""

import asyncio
import itertools
import signal
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from blackjack.serve.manager import SESSION_TIMEOUT_MS
from blackjack_contracts import ShowTable, partition_of
from blackjack_contracts._kafka.connections import SILENCE_SECONDS_MAX
from blackjack_contracts.client import Client
from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.support.brokers import Brokers
from tests.support.casino import Casino
from tests.support.moves import open_table, show, table_in

PARTITIONS = 6
NODES = (1, 2, 3)  # Each fails in turn, so the controller and each coordinator do too.
BARE = {"as it comes": {}, "tuned": {"request_timeout_ms": SILENCE_SECONDS_MAX * 1000}}
OUTAGE_SECONDS = 50  # Past aiokafka's own timeout.
PROBE_SECONDS = 0.1


async def pauses(bootstrap, repeats=REPEATS, nodes=NODES):
    """Figure 4. The longest pause in play after a server or a broker dies"""
    for name, stop, target in (
        ("a server is killed", signal.SIGKILL, SESSION_TIMEOUT_MS / 1000 + 2),
        ("a server is stopped", signal.SIGTERM, 2),
    ):
        seconds = [await _failover(bootstrap, stop) for _ in range(repeats)]
        check(name, seconds, "s", at_most=target)
    await _broker_fault("one broker of three is killed", "kill", nodes)


async def hangs(_, nodes=NODES):
    """The longest pause in play after a broker hangs, with its connections left open"""
    await _broker_fault("one broker of three hangs", "hang", nodes)


async def _failover(bootstrap, stop):
    """Seconds from a signal to a table's server until the other server answers for the table."""

    def owns(service):
        kinds = [line["event"] for line in service.logs() if line.get("partition") == home]
        return kinds[-1:] == ["partition_recovered"]

    with tempfile.TemporaryDirectory() as folder:
        async with Casino(bootstrap, Path(folder), 4) as casino, casino.client() as client:
            home, flags = partition_of("roma", 4), ("--session-timeout-ms", SESSION_TIMEOUT_MS)
            services = [await casino.serve(*flags) for _ in range(2)]
            await open_table(client, "roma")
            (owner,) = filter(owns, services)
            began = time.perf_counter()
            owner.process.send_signal(stop)
            await client.until(lambda: not owns(owner) or owner.process.poll() is not None)
            await client.ask(show("roma"))
            return time.perf_counter() - began


async def _broker_fault(name, harm, nodes):
    seconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Brokers.running(Path(folder, "k"), 3) as cluster:
        for node in nodes:
            for side, pause in (await _pauses(cluster, Path(folder), harm, node)).items():
                seconds[side].append(pause)
    tell(name, seconds["service"], "s")
    for side in BARE:
        tell(f"  a bare transactional producer, {side}", seconds[side], "s")
    best = list(map(min, *(seconds[side] for side in BARE)))
    compare("  the service against the better of those", seconds["service"], best, at_most=1.5)


async def _pauses(cluster, folder, harm, node):
    """The longest pause of any partition, for each side. All meet the same fault at once."""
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
    longest = defaultdict(float)
    for (side, _), times in successes.items():
        moments = [began, *(at for at in times if began < at < ended), ended]
        longest[side] = max(longest[side], *(b - a for a, b in itertools.pairwise(moments)))
    return longest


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
