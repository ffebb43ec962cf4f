"""The service at rest, over a long history, under a flood, and at a hard start."""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.driver import driving, launcher
from tests.benchmarks.figures import check, compare, tell
from tests.benchmarks.workload import Phase, mixed_tables, record
from tests.support.casino import Casino
from tests.support.moves import deal_until_asked, quiet_answer, send_compressed

MB = 2**20
IDLE_SECONDS = 20
FLOOD = 100_000


async def idle(bootstrap):
    """100,000 open tables at which nobody plays. The first 20,000 fill the process's buffers"""
    (opening,) = record(mixed_tables(100_000), rounds=0, partitions=4)
    first = Phase("control", {n: steps[:5000] for n, steps in opening.steps.items()})
    rest = Phase("control", {n: steps[5000:] for n, steps in opening.steps.items()})
    async with driving(bootstrap, "service", [first], 4) as driver:
        cpu_before, before = await _cpu_at_rest(driver), driver.memory()
        await driver.flat_out([rest])
        written = await driver.casino.end_offsets()
        tell("CPU with 20,000", [cpu_before], "% of a core")
        tell("CPU with 100,000", [await _cpu_at_rest(driver)], "% of a core")
        each = (driver.memory() - before) / rest.commands / 1000
        check("memory for each", [each], "KB", at_most=1)
        now = await driver.casino.end_offsets()
        check("records written", [sum(now.values()) - sum(written.values())], "", at_most=0)


async def _cpu_at_rest(driver):
    await asyncio.sleep(1)
    before = driver.cpu_seconds()
    await asyncio.sleep(IDLE_SECONDS)
    return 100 * (driver.cpu_seconds() - before) / IDLE_SECONDS


async def history(bootstrap):
    """Recovery and memory after ten times the history: 200 tables in one partition"""
    short, stops = (
        7,
        7,
    )  # Rounds. Several stops, since each falls at its own place after a snapshot.
    phases = record(mixed_tables(200), rounds=10 * short + stops)
    rounds = [phases[at : at + 2] for at in range(1, len(phases), 2)]
    async with driving(bootstrap, "service", phases, 1) as driver:

        async def play(some):
            await driver.flat_out([phase for round_ in some for phase in round_])

        async def recoveries(some):
            seconds = []
            for round_ in some:
                await play([round_])
                await driver.casino.services[-1].stop()
                service = await driver.casino.serve(launcher=launcher("service"))
                seconds.append(service.logs("partition_recovered")[0]["seconds"])
            return seconds

        await play(rounds[: short - stops // 2 - 1])
        early = await recoveries(rounds[short - stops // 2 - 1 : short + stops // 2])
        await play(rounds[short + stops // 2 : 3 * short])
        before = driver.memory()
        await play(rounds[3 * short : -stops])
        after = driver.memory()
        late = await recoveries(rounds[-stops:])
        await driver.audit(phases)
    events = sum(phase.events for phase in phases[: 1 + 2 * short])
    tell(f"recovery after about {events:,} events", early, "s")
    tell("after ten times as many", late, "s")
    compare("the one against the other", [median(late)], [median(early)], at_most=1.2)
    tell("memory early in a long run", [before / MB], "MB")
    compare("at its end", [after], [before], at_most=1.1)


async def flood(bootstrap):
    """Floods of refused commands, sent faster than they can be answered"""
    async with driving(bootstrap, "service", record(mixed_tables(1), rounds=0), 1) as driver:
        casino, peaks = driver.casino, []
        for size in (FLOOD, 3 * FLOOD):
            peaks.append(await _flood(driver, casino, size))
    tell(f"peak memory after {FLOOD:,}", [peaks[0] / MB], "MB")
    compare("after three times as many more", peaks[1:], peaks[:1], at_most=1.1)


async def _flood(driver, casino, size):
    """A decision that is sent in time, behind the flood, must count however late it is read."""
    async with casino.client() as client:
        model = quiet_answer(await deal_until_asked(client, f"flooded-{size}"))
        commands = (model | {"id": f"flood-{n}", "player": f"stranger-{n}"} for n in range(size))
        batches = driver.prepare(model["table"], commands)
        decision = quiet_answer(await deal_until_asked(client, f"hurried-{size}", decision_ms=2000))
    batches += driver.prepare(decision["table"], [decision])
    answer = await driver.last_answer(batches, decision["id"])
    if answer["type"] != "action_taken":
        raise AssertionError(f"the decision was lost: {answer}")
    tell(
        f"lag behind {size:,}, in a window of 2 s",
        [(answer["time"] - answer["queued"]) / 1000],
        "s",
    )
    return driver.memory("VmHWM")


async def starts(bootstrap):
    """One process starts on 256 partitions, and on 80,000 records of 16 KB in zstd"""
    with tempfile.TemporaryDirectory() as folder:
        async with Casino(bootstrap, Path(folder), 256) as casino:
            began = time.perf_counter()
            service = await casino.start().ready(240)
            tell("256 partitions: ready after", [time.perf_counter() - began], "s")
            tell("  peak memory", [service.peak_megabytes()], "MB")
        async with Casino(bootstrap, Path(folder), 1) as casino:
            await send_compressed(casino, casino.topics.control, "zstd", [2000] * 40)
            service = await casino.start().ready(240)
            check("the backlog: peak memory", [service.peak_megabytes()], "MB", at_most=300)
