"""The query service's memory, when many ask at once for the evidence of a crowded round."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.api.serving import Process
from tests.benchmarks.driver import PHASE_SECONDS_MAX
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.notary.signing import signed
from tests.reports.reporting import play_out
from tests.support.forger import saved
from tests.support.story import live_table
from tests.support.tools import memory_of

AT_ONCE = 10


async def evidence(_, bettors=4000):
    """What ten pages, receipts or extracts at once add to the memory: a round of 4,000 bettors"""
    table = live_table(max_players=bettors)
    small = table.round_id
    crowded = play_out(table.bet({"1": 100}, "p0")).round_id
    for number in range(bettors):
        table.bet({"1": 100, "2": 100, "3": 100}, f"p{number}", client_seed=f"seed {number}")
    lines = play_out(table).lines
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = ["--database", f"sqlite:///{folder}/api.db", *signed(folder, lines).flags]
        with Process(folder, "--record", saved(folder / "record", lines), *flags) as api:
            api.ready(PHASE_SECONDS_MAX)
        # Later processes read one event, so they have no freed memory that could hide the cost.
        flags += ["--record", saved(folder / "last", lines[-1:])]
        for part in ("page?player=p0", "receipt?player=p0", "events"):
            paths = [f"/v1/rounds/{round_id}/{part}" for round_id in (small, crowded)]
            one, many = (
                [_added_megabytes(folder, flags, *paths, count) for _ in range(REPEATS)]
                for count in (1, AT_ONCE)
            )
            tell(f"One /{part.partition('?')[0]}", one, "MB")
            # An extract is sent in parts, so one takes almost nothing and a ratio is no measure.
            compare("  ten at once", many, one, at_most=None if part == "events" else 2.5)


def _added_megabytes(folder, flags, warm_up, path, count):
    with Process(folder, *flags) as api, ThreadPoolExecutor(count) as crowd:
        api.ready(PHASE_SECONDS_MAX).get(warm_up)
        Path(f"/proc/{api.process.pid}/clear_refs").write_text("5")  # The peak begins anew.
        before = memory_of(api.process.pid)
        list(crowd.map(api.get, [path] * count))
        return (memory_of(api.process.pid, "VmHWM") - before) / 1024
