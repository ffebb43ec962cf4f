"""The archive's size, and what reading and writing it cost as it grows."""

import json
import shutil
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.in_process import Files, cost
from tests.benchmarks.workload import mixed_tables, record


async def archives(_):
    """The archive of two days, and of twenty: 250 tables, 5 rounds a day"""
    with tempfile.TemporaryDirectory() as folder:
        records = {
            days: Files(folder, days, record(mixed_tables(250), 5 * days, days=days))
            for days in (2, 20)
        }
        print(f"  {len(records[2].lines):,} and {len(records[20].lines):,} events")
        seconds, peaks = defaultdict(list), defaultdict(list)
        for _ in range(REPEATS):
            for days, files in records.items():
                shutil.rmtree(archive := Path(folder, f"archive-{days}"), ignore_errors=True)
                time = json.loads(files.lines[len(files.lines) // 4])["time"]
                day = datetime.fromtimestamp(time / 1000, UTC).date()
                for name, command in {
                    "archive write": ["archive", "write", files.events, "--to", archive],
                    "verify, one core": ["audit", "verify", archive, "--jobs", 1],
                    "verify, two cores": ["audit", "verify", archive, "--jobs", 2],
                    "one day's export": ["audit", "export", archive, "--period", day],
                }.items():
                    taken, peak = cost(*command)
                    seconds[name, days].append(taken)
                    peaks[name, days].append(peak)
        size = sum(path.stat().st_size for path in archive.rglob("*") if path.is_file())
        tell("bytes for each event, as lines", [files.events.stat().st_size / len(files.lines)])
        check("  in the archive", [size / len(files.lines)], "B", at_most=30)
    one, two = (seconds[f"verify, {cores}", 20] for cores in ("one core", "two cores"))
    compare("verify's gain from a second core, start-up included", one, two, at_least=1.7)
    exports = (seconds["one day's export", days] for days in (20, 2))
    compare("one day's export, from ten times the archive", *exports, at_most=1.3)
    for name in ("archive write", "verify, one core", "one day's export"):
        compare(f"{name}: peak memory, the same", peaks[name, 20], peaks[name, 2], at_most=1.1)
