"""The query service, the notary and the archive: each beside `serve`, and all of them at once."""

import asyncio
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles

from tests.benchmarks.driver import cpu_seconds_of, driving
from tests.benchmarks.figures import REPEATS, compare, tell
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


async def followers(bootstrap):
    """Events a second that each follower takes from the topic, against what one `serve` writes"""
    phases = record(mixed_tables(3000), rounds=3, partitions=PARTITIONS)
    timed, rates = phases[2:], defaultdict(list)
    per_command = sum(phase.events for phase in timed) / sum(phase.commands for phase in timed)
    with Postgres() as postgres:
        for _ in range(REPEATS):
            async with driving(bootstrap, "service", phases, PARTITIONS) as driver:
                await driver.flat_out(phases[1:2])
                rates["serve"].append(await driver.flat_out(timed) * per_command)
                await driver.casino.services[0].stop()
                for name, command in (await commands_in(driver.casino, postgres)).items():
                    rates[name].append(await _rate_of(driver.casino.start(command=command), phases))
    for name in rates:
        tell(name, rates[name], "events/s")
    for name in list(rates)[1:]:
        target = None if "PostgreSQL" in name else 1
        compare(f"{name} against serve", rates[name], rates["serve"], at_least=target)


async def _rate_of(follower, phases):
    """From its start to its last write, which the archive makes as it stops."""
    await follower.until_logged("follower_caught_up", 300)
    await follower.stop()
    (started,), (stopped,) = (follower.logs(f"follower_{what}") for what in ("started", "stopped"))
    if stopped["events"] != sum(phase.events for phase in phases):
        raise AssertionError(f"it took other events than were written: {stopped}")
    began, ended = (datetime.fromisoformat(line["timestamp"]) for line in (started, stopped))
    return stopped["events"] / (ended - began).total_seconds()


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
