"""The query service, the notary and the archive: each beside `serve`, and all of them at once."""

import asyncio
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles

from tests.benchmarks.driver import cpu_seconds_of, driving
from tests.benchmarks.figures import tell
from tests.benchmarks.on_kafka import PARTITIONS
from tests.benchmarks.workload import REPEATABLE, mixed_tables, record
from tests.support.brokers import Brokers
from tests.support.manual import samples
from tests.support.postgres import Postgres

STEADY_RATE = 500  # Commands a second: what nine processes on two cores can all keep up with.


async def commands_in(casino, postgres):
    """How each follower is started afresh."""
    key = casino.folder / "notary.key"
    await casino.blackjack("notary", "keygen", key, "--origin", "bench.example/log")
    return {
        "api on SQLite": ["api", "--database", f"sqlite:///{casino.folder}/api.db"],
        "api on PostgreSQL": ["api", "--database", postgres.new_database()],
        "notary": ["notary", "run", "--follow", "--signing-key", str(key), "--log", "log"],
        "archive": ["archive", "write", "--follow", "--to", "archive"],
    }


async def system(_):
    """Steady play on three brokers and two servers, with the api, the notary and the archive"""
    phases = record(mixed_tables(1000), rounds=5, partitions=PARTITIONS)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        brokers = stack.enter_context(Brokers.running(folder, 3))
        postgres = stack.enter_context(Postgres())
        async with driving(brokers.address, "service", phases, PARTITIONS) as driver:
            casino = driver.casino
            await casino.serve(launcher=REPEATABLE)
            commands = await commands_in(casino, postgres)
            del commands["api on SQLite"]
            parts = {n: await casino.start(command=each).ready() for n, each in commands.items()}
            await driver.paced(phases[1:3], STEADY_RATE)  # To warm up.
            lags = {name: [] for name in parts}
            watch = asyncio.create_task(_watch_lags(parts, lags))
            began, before = time.perf_counter(), list(map(_cpu_of, casino.services))
            latencies = await driver.paced(phases[3:], STEADY_RATE)
            seconds = time.perf_counter() - began
            cpu = [_cpu_of(each) - then for each, then in zip(casino.services, before, strict=True)]
            watch.cancel()
            await driver.audit(phases)
    events = sum(phase.events for phase in phases[3:])
    print(f"  {len(latencies) / seconds:,.0f} commands and {events / seconds:,.0f} events a second")
    tell("a command's answer: median", [1000 * median(latencies)], "ms")
    tell("  p99", [1000 * quantiles(latencies, n=100)[98]], "ms")
    tell("both servers: CPU for each event", [sum(cpu[:2]) / events * 1e6], "µs")
    for (name, seen), used in zip(lags.items(), cpu[2:], strict=True):
        tell(f"{name}: lag", seen, "records")
        tell("  CPU for each event", [used / events * 1e6], "µs")


def _cpu_of(service):
    return cpu_seconds_of(service.process)


async def _watch_lags(parts, lags):
    while True:
        await asyncio.sleep(1)
        for name, follower in parts.items():
            figures = {
                each.name: each.value for each in samples((await follower.get("/metrics"))[1])
            }
            lags[name].append(figures["blackjack_follower_lag_records"])
