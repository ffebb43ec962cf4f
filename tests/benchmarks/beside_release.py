"""CPU time beside release 0.2.0, for each program that reads or writes the record.

The two releases take turns on the same events, so a busy machine slows both. Each run is a whole
process. The same command on a record of one table gives its start-up, which is told apart.
"""

import resource
import subprocess
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import cache, partial
from pathlib import Path

from tests.benchmarks.driver import driving, launcher
from tests.benchmarks.figures import compare, tell
from tests.benchmarks.in_process import Files
from tests.benchmarks.on_kafka import PARTITIONS
from tests.benchmarks.workload import mixed_tables, record
from tests.support.story import write_key_file
from tests.support.tools import ROOT, blackjack, clean_environment

TURNS = 5
RUN_SECONDS_MAX = 300
SIDES = ("0.2.0", "service")


async def followers_cpu(bootstrap):
    """CPU time of the notary, the api and the archive beside 0.2.0: 1,000 tables"""
    async with AsyncExitStack() as stack:
        records = await _records(stack, bootstrap)
        for name, start, target in (
            ("notary", _notary, 1.6),
            ("api on SQLite", _api, 1.3),
            ("archive write", _archive, 1.3),
        ):
            for source in ("the topic", "a file"):
                run = partial(_follow, start, source == "a file")
                await _compare(f"{name}, from {source}", run, records, target)


async def commands_cpu(bootstrap):
    """CPU time of `audit verify`, `audit export`, `pipe` and `serve` beside 0.2.0: 1,000 tables"""
    async with AsyncExitStack() as stack:
        records = await _records(stack, bootstrap)
        for words in (("verify", "--jobs", 1), ("export",)):
            for source in ("the topic", "a file"):
                run = partial(_audit, words, source == "a file")
                await _compare(f"audit {words[0]}, from {source}", run, records, 1)
        await _compare("pipe", _pipe, records, 1)
        await _compare("serve", partial(_serve, bootstrap), records, 1)


class _Record:
    """The same events in a file, and in a topic as `serve` wrote them."""

    def __init__(self, phases, casino):
        self.phases, self.casino = phases, casino
        self.files = Files(casino.folder, "record", phases)


async def _records(stack, bootstrap):
    records = []
    for tables in (1000, 1):
        phases = record(mixed_tables(tables), rounds=3, partitions=PARTITIONS)
        driver = await stack.enter_async_context(driving(bootstrap, "service", phases, PARTITIONS))
        await driver.flat_out(phases[1:])
        await driver.casino.services[0].stop()
        records.append(_Record(phases, driver.casino))
    print(f"  {len(records[0].files.lines):,} events")
    return records


async def _compare(name, run, records, target):
    large, small = records
    events = len(large.files.lines) - len(small.files.lines)
    whole, each_event = defaultdict(list), defaultdict(list)
    for side in SIDES:  # To warm up.
        await _seconds(run, side, small)
    for turn in range(TURNS):
        for side in SIDES[:: -1 if turn % 2 else 1]:
            whole[side].append(seconds := await _seconds(run, side, large))
            each_event[side].append((seconds - await _seconds(run, side, small)) / events * 1e6)
    compare(name, *map(each_event.get, SIDES), at_least=target)
    compare("  with its start-up", *map(whole.get, SIDES))
    for side in SIDES:
        tell(f"  {side}: for each event", each_event[side], "µs")


async def _seconds(run, side, events):
    """User and system time of the processes that `run` starts and waits for."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_key_file(folder / "master.key")
        (folder / "notary.key").touch(0o600)
        (folder / "notary.key").write_bytes(_notary_key())
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        await run(side, events, folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@cache
def _notary_key():
    with tempfile.TemporaryDirectory() as folder:
        blackjack("notary", "keygen", key := Path(folder, "key"), "--origin", "bench.example/log")
        return key.read_bytes()


def _notary(folder, file):
    key, log = folder / "notary.key", folder / "log"
    return ["notary", "run", *file, "--follow", "--signing-key", key, "--log", log]


def _api(folder, file):
    return ["api", "--database", f"sqlite:///{folder}/api.db", *(f"--record={n}" for n in file)]


def _archive(folder, file):
    return ["archive", "write", *file, "--follow", "--to", folder / "archive"]


async def _follow(start, from_file, side, events, folder):
    command = start(folder, [events.files.events] if from_file else [])
    follower = events.casino.start(command=command, launcher=launcher(side))
    await follower.until_logged("follower_caught_up", RUN_SECONDS_MAX)
    status, (stopped,) = await follower.stop(), follower.logs("follower_stopped")
    if (status, stopped["events"]) != (0, len(events.files.lines)):
        raise AssertionError(f"it took other events than were written: {stopped}")


async def _audit(words, from_file, side, events, folder):
    source = [events.files.events] if from_file else []
    _run(side, events, folder, "audit", *words, *source)


async def _pipe(side, events, folder):
    _run(side, events, folder, "pipe", "--key-file", "master.key", events.files.commands)


async def _serve(bootstrap, side, events, _):
    async with driving(bootstrap, side, events.phases, PARTITIONS) as driver:
        await driver.flat_out(events.phases[1:])
        await driver.casino.services[0].stop()


def _run(side, events, folder, *words):
    subprocess.run(
        [*launcher(side), *map(str, words)],
        cwd=folder,
        env=clean_environment(PYTHONPATH=str(ROOT), **events.casino.environment),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        timeout=RUN_SECONDS_MAX,
        check=True,
    )
