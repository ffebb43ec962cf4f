"""Throughput and latency through the broker, beside the peers."""

from collections import defaultdict, deque
from statistics import median, quantiles

from tests.benchmarks.driver import driving
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.workload import Phase, mixed_tables, record

PARTITIONS = 4
# Each with its target. "release" is `serve` as it was last released.
PEERS = {"release": 0.9, "relay": 0.7, "batch-relay": None, "quix": 1.8, "faststream": 3}
CLOSE_REPEATS = 5  # For ratios that lie near their targets.
IDLE_RATE = 10  # Commands a second: each is answered long before the next.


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


async def throughput(bootstrap):
    """Commands a second in one process: 3,000 tables, 4 partitions"""
    phases = record(mixed_tables(3000), rounds=2, partitions=PARTITIONS)
    commands, events = (
        sum(getattr(p, name) for p in phases[2:]) for name in ("commands", "events")
    )
    print(f"  {commands:,} commands, {events:,} events")
    await flat_out(bootstrap, "batch-relay", phases)  # To warm the broker up.
    rates, cpu = defaultdict(list), defaultdict(list)
    sides = deque(["service", *PEERS])
    for _ in range(CLOSE_REPEATS):
        sides.rotate()  # So that no side has the same place in every repeat.
        for side in sides:
            rate, microseconds = await flat_out(bootstrap, side, phases)
            rates[side].append(rate)
            cpu[side].append(microseconds)
    for side in rates:
        tell(side, rates[side], "commands/s")
        tell("  its CPU for each command", cpu[side], "µs")
    for peer, target in PEERS.items():
        compare(f"service against {peer}", rates["service"], rates[peer], at_least=target)


async def latency(bootstrap):
    """p99 from a command's sending to the reading of its committed answer"""
    phases = record(mixed_tables(3000), rounds=2, partitions=PARTITIONS)
    await flat_out(bootstrap, "batch-relay", phases)  # A cold broker would lower the load.
    half = median([(await flat_out(bootstrap, "service", phases))[0] for _ in range(REPEATS)]) / 2
    tell("half of the service's full load", [half], "commands/s")
    (number, steps), *others = phases[1].steps.items()
    few, rest = (
        Phase("bets", {number: steps[:200]}),
        Phase("bets", {number: steps[200:], **dict(others)}),
    )
    loads = {
        "idle": ([few], IDLE_RATE),
        "warm-up": ([rest], half),
        "at half load": (phases[2:], half),
    }
    p99, p50 = defaultdict(list), defaultdict(list)
    for _ in range(CLOSE_REPEATS):
        for side in ("service", "relay"):
            async with driving(bootstrap, side, phases, PARTITIONS) as driver:
                for load, (some, rate) in loads.items():
                    seconds = await driver.paced(some, rate)
                    p99[side, load].append(1000 * quantiles(seconds, n=100)[98])
                    p50[side, load].append(1000 * median(seconds))
                if side == "service":
                    await driver.audit(phases)
    for load in ("idle", "at half load"):
        for side in ("service", "relay"):
            tell(f"{side}, {load}: median", p50[side, load], "ms")
            tell(f"{side}, {load}: p99", p99[side, load], "ms")
        ours, theirs = p99["service", load], p99["relay", load]
        compare(f"p99 against the relay, {load}", ours, theirs, at_most=1.5)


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
