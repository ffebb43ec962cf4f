"""`archive restore`, and the list of tables on what it has restored."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from blackjack.ops.table_list import read_tables
from blackjack.record.progress import Progress
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.support.casino import Casino
from tests.support.records import play_record
from tests.support.restoring import saved, succeeds

TABLES = {f"table-{number}": ("live", "single")[number % 2] for number in range(100)}


async def restores(bootstrap, rounds=6):
    """A restore, and then `table list`, at ten times the history: 100 tables in 4 partitions"""
    async with AsyncExitStack() as stack:
        folder, casinos = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for times in (1, 10):
            casinos.append(casino := await stack.enter_async_context(Casino(bootstrap, folder, 4)))
            lines = play_record(modes=TABLES, rounds=times * rounds).lines
            record, began = saved(folder / "events.jsonl", lines), time.monotonic()
            await succeeds(casino, "archive", "restore", record)
            rate = len(lines) / (time.monotonic() - began)
            tell(f"restore of {len(lines):,} events", [rate], "events/s")
        seconds = [await asyncio.to_thread(_listing, each) for each in casinos * REPEATS]
    tell("the list, after the shorter", seconds[::2], "s")
    compare("after the longer, against that", seconds[1::2], seconds[::2], at_most=1.3)


def _listing(casino):
    began = time.monotonic()
    assert read_tables(casino.connection, Progress()).keys() == TABLES.keys()
    return time.monotonic() - began
