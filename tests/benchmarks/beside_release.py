"""The CPU time of each part, beside the last release's.

The two releases take turns on the same commands and events, so a busy machine slows both.
"""

import asyncio
import resource
import subprocess
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

from tests.benchmarks.driver import RELEASE, driving, launcher
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.on_kafka import PARTITIONS
from tests.benchmarks.workload import mixed_tables, record
from tests.support.tools import ROOT, blackjack, clean_environment

RUN_SECONDS_MAX = 600
SIDES = (RELEASE, "service")
SERVE_ROUNDS = 11
_QUIETLY = ["sh", "-c", 'exec "$@" >/dev/null', "sh"]  # A follower prints a summary as it stops.


async def cpu(bootstrap, tables=1000):
    """Figure 3. The CPU time for each command or event in each part, beside the last release"""
    await _serve(bootstrap, tables)
    phases = record(mixed_tables(tables), rounds=4, partitions=PARTITIONS)
    commands, events = sum(p.commands for p in phases), sum(p.events for p in phases)
    print(f"  {commands:,} commands make {events:,} events")
    async with AsyncExitStack() as stack:
        large = await _topic_with(stack, bootstrap, phases)
        small = await _topic_with(
            stack, bootstrap, record(mixed_tables(1), 1, partitions=PARTITIONS)
        )
        for name, run, gain in (
            ("the api on SQLite", partial(_follow, _api), 1.3),
            ("the notary", partial(_follow, _notary), 1.6),
            ("archive write", partial(_follow, _archive), 1.3),
            ("audit verify", _verify, 1),
        ):
            measure = partial(_for_each_event, run, large, small)
            await _take_turns(f"{name}, for each event", measure, REPEATS, round(1 / gain, 3))


async def _take_turns(name, measure, turns, at_most):
    """`measure` takes a side, and returns seconds of CPU time."""
    microseconds = defaultdict(list)
    for turn in range(turns):
        for side in SIDES[:: -1 if turn % 2 else 1]:
            microseconds[side].append(await measure(side) * 1e6)
    _report(name, microseconds, at_most)


def _report(name, microseconds, at_most):
    tell(name, microseconds["service"], "µs")
    tell(f"  in {RELEASE}", microseconds[RELEASE], "µs")
    compare("  against that", microseconds["service"], microseconds[RELEASE], at_most=at_most)


async def _serve(bootstrap, tables):
    """Both servers play each round at the same time, which is steadier than taking turns."""
    phases = record(mixed_tables(tables), SERVE_ROUNDS, partitions=PARTITIONS)
    drivers, microseconds = {}, defaultdict(list)
    async with AsyncExitStack() as stack:
        for side in SIDES:
            driver = driving(bootstrap, side, phases, PARTITIONS)
            drivers[side] = await stack.enter_async_context(driver)
        for round_ in zip(phases[1::2], phases[2::2], strict=True):
            before = {side: driver.cpu_seconds() for side, driver in drivers.items()}
            await asyncio.gather(*[driver.flat_out(round_) for driver in drivers.values()])
            await asyncio.sleep(0.1)  # The last batch is logged after its commit.
            for side, driver in drivers.items():
                seconds = driver.cpu_seconds() - before[side]
                microseconds[side].append(seconds / sum(each.commands for each in round_) * 1e6)
        _report("serve, for each command", microseconds, at_most=0.9)
        await drivers["service"].audit(phases)


async def _topic_with(stack, bootstrap, phases):
    """An events topic as `serve` wrote it, and the number of its events."""
    driver = await stack.enter_async_context(driving(bootstrap, "service", phases, PARTITIONS))
    await driver.flat_out(phases[1:])
    await driver.casino.services[0].stop()
    return SimpleNamespace(casino=driver.casino, events=sum(phase.events for phase in phases))


async def _for_each_event(run, large, small, side):
    """The same command on one table's events gives the start-up, which is left out."""
    seconds = await _seconds(run, side, large) - await _seconds(run, side, small)
    return seconds / (large.events - small.events)


async def _seconds(run, side, topic):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "notary.key").touch(0o600)
        (folder / "notary.key").write_bytes(_notary_key())
        with cpu_of_children() as used:
            await run(side, topic, folder)
    return used.seconds


@contextmanager
def cpu_of_children():
    """The user and system time of the processes that end inside the block."""
    used, before = SimpleNamespace(), resource.getrusage(resource.RUSAGE_CHILDREN)
    yield used
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used.seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@cache
def _notary_key():
    with tempfile.TemporaryDirectory() as folder:
        blackjack("notary", "keygen", key := Path(folder, "key"), "--origin", "bench.example/log")
        return key.read_bytes()


def _notary(folder):
    key, log = folder / "notary.key", folder / "log"
    return ["notary", "run", "--follow", "--signing-key", key, "--log", log]


def _api(folder):
    return ["api", "--database", f"sqlite:///{folder}/api.db"]


def _archive(folder):
    return ["archive", "write", "--follow", "--to", folder / "archive"]


async def _follow(words, side, topic, folder):
    follower = topic.casino.start(command=words(folder), launcher=[*_QUIETLY, *launcher(side)])
    await follower.until_logged("follower_caught_up", RUN_SECONDS_MAX)
    status, (stopped,) = await follower.stop(), follower.logs("follower_stopped")
    if (status, stopped["events"]) != (0, topic.events):
        raise AssertionError(f"it took other events than were written: {stopped}")


async def _verify(side, topic, _):
    run_as(side, topic.casino, "audit", "verify", "--jobs", 1)


def run_as(side, casino, *words):
    """Run one release's command on the casino's topics, and return its output."""
    done = subprocess.run(
        [*launcher(side), *map(str, words)],
        cwd=casino.folder,
        env=clean_environment(PYTHONPATH=str(ROOT), **casino.environment),
        capture_output=True,
        timeout=RUN_SECONDS_MAX,
    )
    if done.returncode:
        raise AssertionError(f"{words} failed: {(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
