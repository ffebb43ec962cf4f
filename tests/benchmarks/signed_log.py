"""What the signed log costs an audit, and a receipt's size and time."""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.receipts import make_receipt
from blackjack.record.search import Wanted, find_round
from blackjack_contracts.receipts import check_receipt
from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.in_process import Files, run
from tests.benchmarks.workload import RULES, mixed_tables, record, steps_of
from tests.notary.signing import KEY, log_of, made_up, signed
from tests.support.tools import BLACKJACK


async def signed_audit(_, tables=1000, rounds=4):
    """`audit verify` with --log and without, from start to exit: 1,000 tables"""
    with tempfile.TemporaryDirectory() as folder:
        files = Files(folder, "mixed", record(mixed_tables(tables), rounds))
        place, times = signed(Path(folder), files.lines), defaultdict(list)
        cores = {"one core": ["--jobs", 1], "all cores": []}
        for _ in range(2 * REPEATS - 1):
            for name, jobs in cores.items():
                verify = [*BLACKJACK, "audit", "verify", files.events, *jobs]
                times[name].append(run(*verify))
                times[name, "log"].append(run(*verify, *place.flags))
        print(f"  {len(files.lines):,} events, {len(place.entries()):,} entries")
    for name in cores:
        compare(f"with --log, {name}", times[name, "log"], times[name], at_most=1.3)


async def receipts(_, bettors=10_000, entries=100_000):
    """A receipt's size among 10,000 bettors, and its making at ten times the log"""
    RULES["live"]["max_players"] = bettors
    try:
        crowded = _extract({"roma": "live"}, bettors=bettors)
    finally:
        del RULES["live"]["max_players"]
    alone = _extract({"solo": "single"})
    with tempfile.TemporaryDirectory() as folder:
        real = signed(Path(folder), [*crowded[0], *alone[0]]).entries()
        logs = [
            _log_ending_in(Path(folder, str(size)), size, real) for size in (entries, 10 * entries)
        ]
        times = [
            [_milliseconds(alone[1], "solo-p0", log) for log in logs] for _ in range(5 * REPEATS)
        ]
        players = [f"roma-p{number}" for number in range(0, bettors, bettors // 20)]
        made = [make_receipt(crowded[1], player, SignedLog(logs[1])) for player in players]
        crowded_ms = _milliseconds(crowded[1], "roma-p0", logs[1], repeats=1)
    if [check_receipt(each, KEY).slip.player for each in made] != players:
        raise AssertionError("a receipt is another player's")
    small, large = zip(*times, strict=True)
    check(f"the largest of {len(made)} receipts", [max(map(len, made))], "bytes", at_most=5000)
    tell(f"making one among {bettors:,} bettors", [crowded_ms], "ms")
    tell(f"making one of a single table, {entries:,} entries", small, "ms")
    compare("at ten times the log", large, small, at_most=1.2)


def _extract(modes, **crowd):
    """One round's record, and its extract."""
    lines = [line for step in steps_of(record(modes, 1, **crowd)) for line in step.lines]
    return lines, find_round(enumerate(lines, 1), Wanted()).extract()


def _log_ending_in(folder, size, real):
    """The real entries come late, so they are deep in the index, yet in a full bundle."""
    return str(log_of(folder, made_up(0, size - 1000), real, made_up(size - 1000, size))[0].log)


def _milliseconds(lines, player, log, repeats=50):
    began = time.perf_counter()
    for _ in range(repeats):
        make_receipt(lines, player, SignedLog(log))
    return (time.perf_counter() - began) / repeats * 1000
