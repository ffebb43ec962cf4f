"""The archive's size, and what reading and writing it cost as it grows."""

import asyncio
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.in_process import Files, cost
from tests.benchmarks.workload import mixed_tables, record
from tests.support.casino import Casino
from tests.support.restoring import succeeds
from tests.support.s3 import BUCKET, s3_server

# A volume's index has every table, so it is what takes most memory. This ends one in each run.
_SHORT_VOLUMES = (
    "from blackjack.archive import writer; writer.VOLUME_SEGMENTS = 2;"
    "from blackjack.main import main; main()"
)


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


async def archive_memory(bootstrap, tables=100_000):
    """The peak memory of `archive write --follow` into S3, with 100,000 tables"""
    with tempfile.TemporaryDirectory() as name, s3_server(Path(name)) as s3:
        folder, first, copy = Path(name), f"s3://{BUCKET}/first", f"s3://{BUCKET}/copy"
        files = Files(folder, "opened", record({f"table-{n}": "single" for n in range(tables)}, 0))
        async with Casino(bootstrap, folder, partitions=12) as casino:
            await succeeds(casino, "archive", "restore", files.events, timeout=600)
            for run, words in {
                "from the topic": ["--to", first],
                "started again": ["--to", first],
                "copying that archive": [first, "--to", copy],
            }.items():
                writer = casino.start(
                    *words,
                    launcher=[sys.executable, "-c", _SHORT_VOLUMES],
                    command=("archive", "write", "--follow", "--flush-seconds", "5"),
                    **s3,
                )
                await writer.ready(600)
                await asyncio.sleep(15)  # For its last segment.
                check(run, [writer.peak_megabytes()], "MB", at_most=250)
                assert await writer.stop() == 0
            exported = await succeeds(casino, "audit", "export", copy, timeout=600, **s3)
            assert exported.count("\n") == len(files.lines)
