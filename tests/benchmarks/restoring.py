"""`archive restore`, and `audit verify` and `table list` on what it has restored."""

import asyncio
import json
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from blackjack.ops.table_list import read_tables
from blackjack.record.progress import Progress
from tests.benchmarks.beside_release import cpu_of_children, run_as
from tests.benchmarks.driver import RELEASE, launcher
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.in_process import Files
from tests.benchmarks.on_kafka import PARTITIONS
from tests.benchmarks.workload import mixed_tables, record
from tests.support.casino import Casino
from tests.support.records import play_record
from tests.support.restoring import saved, succeeds
from tests.support.tools import blackjack

TABLES = {f"table-{number}": ("live", "single")[number % 2] for number in range(100)}


async def restore(bootstrap, tables=1000, rounds=26):
    """Figure 5. The time to restore a million events from an archive, and to verify them"""
    with tempfile.TemporaryDirectory() as name:
        folder, seconds, cpu = Path(name), {}, {}
        archive, events = _archive_of(folder, tables, rounds)
        print(f"  {events:,} events")
        for side in (RELEASE, "service"):
            async with Casino(bootstrap, folder, PARTITIONS) as casino:
                _, seconds[side], cpu[side] = _timed(side, casino, "archive", "restore", archive)
                if side == "service":
                    report, *verifying = _timed(side, casino, "audit", "verify", "--json")
    if json.loads(report)["counts"]["events"] != events:
        raise AssertionError(f"the restored topic has other events: {report[:2000]}")
    for step, (taken, used) in {
        "archive restore": (seconds["service"], cpu["service"]),
        f"archive restore of {RELEASE}": (seconds[RELEASE], cpu[RELEASE]),
        "audit verify of the restored topic": verifying,
    }.items():
        tell(step, [taken], "s")
        tell("  its CPU time", [used], "s")
    tell("restore and verify", [seconds["service"] + verifying[0]], "s")
    gain = f"the restore's speed against {RELEASE}"
    compare(gain, [seconds[RELEASE]], [seconds["service"]], at_least=1.4)
    compare("  in CPU time", [cpu[RELEASE]], [cpu["service"]])


def _archive_of(folder, tables, rounds):
    files, archive = (
        Files(folder, "record", record(mixed_tables(tables), rounds)),
        folder / "archive",
    )
    blackjack("archive", "write", files.events, "--to", archive, timeout=600).check_returncode()
    return archive, len(files.lines)


def _timed(side, casino, *words):
    """The command's output, its seconds from start to exit, and its CPU time."""
    launcher(side)  # The first call unpacks and compiles the release.
    began = time.monotonic()
    with cpu_of_children() as used:
        output = run_as(side, casino, *words)
    return output, time.monotonic() - began, used.seconds


async def listing(bootstrap, rounds=6):
    """`table list` after a restore, at ten times the history: 100 tables in 4 partitions"""
    async with AsyncExitStack() as stack:
        folder, casinos = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for times in (1, 10):
            casinos.append(casino := await stack.enter_async_context(Casino(bootstrap, folder, 4)))
            lines = play_record(modes=TABLES, rounds=times * rounds).lines
            await succeeds(casino, "archive", "restore", saved(folder / "events.jsonl", lines))
        seconds = [await asyncio.to_thread(_listing, each) for each in casinos * REPEATS]
    tell("the list, after the shorter", seconds[::2], "s")
    compare("after the longer, against that", seconds[1::2], seconds[::2], at_most=1.3)


def _listing(casino):
    began = time.monotonic()
    assert read_tables(casino.connection, Progress()).keys() == TABLES.keys()
    return time.monotonic() - began
