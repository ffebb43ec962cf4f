"""`archive restore`, and the list of tables on what it has restored."""

import asyncio
import tempfile
import time
from pathlib import Path

from blackjack.admin.table_list import read_tables
from blackjack.log.progress import Progress
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.support.casino import Casino
from tests.support.records import play_record
from tests.support.restoring import saved, succeeds

TABLES = {f"table-{number}": ("live", "single")[number % 2] for number in range(100)}


async def restores(bootstrap, rounds=6):
    """A restore, and then `table list`, at ten times the history: 100 tables in 4 partitions"""
    listings = []
    for times in (1, 10):
        lines = play_record(modes=TABLES, rounds=times * rounds).lines
        with tempfile.TemporaryDirectory() as folder:
            async with Casino(bootstrap, Path(folder), partitions=4) as casino:
                record, began = saved(casino.folder / "events.jsonl", lines), time.monotonic()
                await succeeds(casino, "archive", "restore", record)
                rate = len(lines) / (time.monotonic() - began)
                tell(f"restore of {len(lines):,} events", [rate], "events/s")
                seconds = [await asyncio.to_thread(_listing, casino) for _ in range(REPEATS)]
                tell("the list of its tables", seconds, "s")
                listings.append(seconds)
    compare("the longer history's list against the shorter's", *listings[::-1], at_most=1.3)


def _listing(casino):
    began = time.monotonic()
    assert read_tables(casino.connection, Progress()).keys() == TABLES.keys()
    return time.monotonic() - began
