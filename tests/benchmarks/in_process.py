"""How `pipe` fares at a crowded table, and the auditor on a long record."""

import os
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.workload import REPEATABLE, mixed_tables, record, steps_of
from tests.support.story import write_key_file
from tests.support.tools import BLACKJACK, ROOT, clean_environment


class Files:
    """A workload's commands and events, written out."""

    def __init__(self, folder, name, phases):
        steps = steps_of(phases)
        self.lines = [line for step in steps for line in step.lines]
        self.commands, self.events = Path(folder, f"{name}.in"), Path(folder, f"{name}.out")
        self.commands.write_bytes(b"".join(step.command + b"\n" for step in steps))
        self.events.write_bytes(b"".join(line + b"\n" for line in self.lines))


def run(*command, output=os.devnull):
    """Seconds from start to exit."""
    with Path(output).open("wb") as file:
        began = time.perf_counter()
        environment = clean_environment(PYTHONPATH=str(ROOT))
        subprocess.run(list(map(str, command)), stdout=file, env=environment, check=True)
        return time.perf_counter() - began


def piped(files):
    """Microseconds for each event, less the process's start. Its output is audited."""
    key_file, output = (
        write_key_file(files.events.with_suffix(".key")),
        files.events.with_suffix(".got"),
    )
    pipe = [*REPEATABLE, "pipe", "--key-file", key_file]
    seconds = run(*pipe, files.commands, output=output) - run(*pipe, os.devnull)
    if output.read_bytes().count(b"\n") != len(files.lines):
        raise AssertionError("the pipe wrote other events than were recorded")
    run(*BLACKJACK, "audit", "verify", output)
    return seconds / len(files.lines) * 1e6


async def bettors(_):
    """Time for each event in `pipe`, by the number of bettors at one live table"""
    with tempfile.TemporaryDirectory() as folder:
        files = {
            count: Files(folder, count, record({"roma": "live"}, 40_000 // count, bettors=count))
            for count in (500, 5000)
        }
        times = defaultdict(list)
        for _ in range(2 * REPEATS - 1):
            for count in files:
                times[count].append(piped(files[count]))
    for count in times:
        tell(f"{count:,} bettors", times[count], "µs")
    compare("5,000 against 500", times[5000], times[500], at_most=1.3)


async def audits(_):
    """The auditor's commands on ten times the record: 100 tables"""
    with tempfile.TemporaryDirectory() as folder:
        both = [Files(folder, n, record(mixed_tables(100), rounds=n)) for n in (15, 150)]
        print(f"  {len(both[0].lines):,} and {len(both[1].lines):,} events")
        for command in (("verify", "--jobs", 1), ("report", "--json"), ("export",)):
            short, long = zip(
                *[
                    [cost("audit", *command, files.events) for files in both]
                    for _ in range(REPEATS)
                ],
                strict=True,
            )
            for index, (measure, target) in enumerate((("time", 11), ("peak memory", 1.1))):
                ours, theirs = ([run[index] for run in runs] for runs in (long, short))
                compare(f"audit {command[0]}: {measure}", ours, theirs, at_most=target)


def cost(*command):
    """Seconds, and peak memory. A fresh process starts it, or it would inherit this one's peak."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3,"
        "stderr=-3);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.NamedTemporaryFile() as peak:
        seconds = run(BLACKJACK[0], "-c", measure, *BLACKJACK, *command, output=peak.name)
        return seconds, int(peak.read())
