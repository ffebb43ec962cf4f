"""Throughput through the broker, beside the peers."""

from collections import defaultdict, deque

from tests.benchmarks.driver import driving
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.workload import mixed_tables, record

PARTITIONS = 4
TARGETS = {"quix": 1, "relay": 0.7, "batch-relay": None, "faststream": 3}  # Of the peer's rate.


async def flat_out(bootstrap, side, phases):
    """Commands a second, and the process's microseconds of CPU for each."""
    async with driving(bootstrap, side, phases, PARTITIONS) as driver:
        await driver.flat_out(phases[1:2])  # To warm up.
        cpu = driver.cpu_seconds()
        rate = await driver.flat_out(phases[2:])
        cpu = (driver.cpu_seconds() - cpu) / sum(phase.commands for phase in phases[2:])
        if side == "service":
            await driver.audit(phases)
    return rate, cpu * 1e6


async def quix(bootstrap):
    """Commands a second in one `serve`, beside the same engine under Quix Streams"""
    await _beside(bootstrap, ["quix"])


async def relays(bootstrap):
    """The same, beside two Kafka relays that play no game"""
    await _beside(bootstrap, ["relay", "batch-relay"])


async def faststream(bootstrap):
    """The same, beside the same engine under FastStream"""
    await _beside(bootstrap, ["faststream"])


async def _beside(bootstrap, others, tables=3000, repeats=REPEATS):
    phases = record(mixed_tables(tables), rounds=2, partitions=PARTITIONS)
    commands, events = (
        sum(getattr(p, name) for p in phases[2:]) for name in ("commands", "events")
    )
    print(f"  {commands:,} commands make {events:,} events")
    await flat_out(bootstrap, "batch-relay", phases)  # To warm the broker up.
    rates, cpu = defaultdict(list), defaultdict(list)
    sides = deque(["service", *others])
    for _ in range(repeats):
        sides.rotate()  # So that no side has the same place in every repeat.
        for side in sides:
            rate, microseconds = await flat_out(bootstrap, side, phases)
            rates[side].append(rate)
            cpu[side].append(microseconds)
    for side in rates:
        tell(side, rates[side], "commands/s")
        tell("  its CPU for each command", cpu[side], "µs")
    for peer in others:
        compare(f"service against {peer}", rates["service"], rates[peer], at_least=TARGETS[peer])


async def tables(bootstrap):
    """Commands a second by the number of open tables, all of them played in turn"""
    workloads = {
        count: record(mixed_tables(count), rounds=10, partitions=PARTITIONS, at_once=1000)
        for count in (1000, 10_000)
    }
    rates = defaultdict(list)
    for _ in range(REPEATS):
        for count, phases in workloads.items():
            rates[count].append((await flat_out(bootstrap, "service", phases))[0])
    for count in rates:
        tell(f"{count:,} tables", rates[count], "commands/s")
    compare("10,000 against 1,000", rates[10_000], rates[1000], at_least=0.8)
