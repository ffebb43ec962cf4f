"""The notary and the archive with workers: what the committer costs, and what workers gain."""

import asyncio
import os
import signal
import time
from collections import defaultdict
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.benchmarks.driver import driving, launcher
from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.workload import mixed_tables, record
from tests.support.workers import workers_of

PARTITIONS = 4
PROGRAMS = ("the notary", "archive write")
RUNS = [(program, jobs) for program in PROGRAMS for jobs in (1, 2)]
PLAYERS_EVENTS_A_SECOND = 20 / 30  # A player makes 20 events a round, and a round each 30 seconds.
RUN_SECONDS_MAX = 600
QUIETLY = ["sh", "-c", 'exec "$@" > /dev/null', "sh"]


class Cost(NamedTuple):
    """In seconds."""

    committer: float  # The CPU time of the main process. With one job, that is all of it.
    workers: float
    clock: float

    @property
    def cpu(self):
        return self.committer + self.workers

    def beyond(self, earlier, events):
        """The cost of each of the events that came since."""
        return Cost(*((ours - theirs) / events for ours, theirs in zip(self, earlier, strict=True)))


async def jobs(bootstrap, tables=4000):
    """The notary and the archive with one worker and with two, at full load and at a tenth of it"""
    phases = record(mixed_tables(tables), rounds=3, partitions=PARTITIONS)
    backlog, last_round = phases[1:5], phases[5:]
    events = sum(phase.events for phase in backlog)
    async with driving(bootstrap, "service", phases, PARTITIONS) as driver:
        followers, full = _Followers(driver.casino), defaultdict(list)
        start_up = {run: await followers.run_afresh(*run, phases[0].events) for run in RUNS}
        await driver.flat_out(backlog)
        for _ in range(REPEATS):
            for run in RUNS:
                cost = await followers.run_afresh(*run, phases[0].events + events)
                full[run].append(cost.beyond(start_up[run], events))
        slowest = max(median(cost.cpu for cost in full[program, 1]) for program in PROGRAMS)
        tenth = await _paced(driver, followers, last_round, rate=0.1 / slowest)
    print(
        f"  Full load is a backlog of {events:,} events, and a tenth {0.1 / slowest:,.0f} a second"
    )
    for program in PROGRAMS:
        print(f"  {program}")
        _report(full[program, 1], full[program, 2], tenth[program, 1], tenth[program, 2])


def _report(one, two, one_at_a_tenth, two_at_a_tenth):
    alone = [cost.cpu * 1e6 for cost in one]
    tell("  one job: CPU for each event", alone, "µs")
    tell("  two jobs: CPU for each event", [cost.cpu * 1e6 for cost in two], "µs")
    shares = [100 * cost.committer / cost.cpu for cost in two]
    check("    the committer's share", shares, "%", at_most=16.6)
    _tell_ceiling([cost.committer for cost in two])
    speeds = ([1 / cost.clock for cost in costs] for costs in (two, one))
    compare("    speed by the clock, against one job", *speeds, at_least=1.5)
    tell("  one job at a tenth: CPU for each event", [one_at_a_tenth.cpu * 1e6], "µs")
    compare("    against full load", [one_at_a_tenth.cpu * 1e6], [median(alone)], at_most=1.5)
    tell("  two jobs at a tenth: CPU for each event", [two_at_a_tenth.cpu * 1e6], "µs")
    _tell_ceiling([two_at_a_tenth.committer])


def _tell_ceiling(seconds):
    """The ceiling is calculated: it is the load at which the committer would fill one core."""
    tell("    the committer's CPU for each event", [each * 1e6 for each in seconds], "µs")
    players = [1 / each / PLAYERS_EVENTS_A_SECOND for each in seconds]
    check("    the ceiling that this gives, calculated", players, "players", at_least=200_000)


async def _paced(driver, followers, phases, rate):
    """The cost of each event while `serve` makes `rate` a second, in its own small transactions."""
    events, commands = sum(p.events for p in phases), sum(p.commands for p in phases)
    for jobs in (1, 2):  # A notary that resumed would have to read back every open round.
        await followers.begin_store("the notary", jobs)
    services = {run: followers.start(*run, "--follow") for run in RUNS}
    for service in services.values():
        await service.until_logged("follower_caught_up", RUN_SECONDS_MAX)
    await asyncio.sleep(3)  # The last of that backlog is being signed.
    taken = {run: each.logs("follower_caught_up")[0]["events"] for run, each in services.items()}
    before = {run: _cost_so_far(service) for run, service in services.items()}
    await driver.paced(phases, rate * commands / events)
    costs = {}
    for run, service in services.items():
        await service.until_it_says("/metrics", f'"}} {taken[run] + events}.0\n'.encode())
        service.process.send_signal(signal.SIGTERM)  # The archive stores its last segments now.
    for run, service in services.items():
        costs[run] = (await _final_cost(service, taken[run] + events)).beyond(before[run], events)
    return costs


class _Followers:
    def __init__(self, casino):
        self._casino, self._numbers, self._folders = casino, count(), {}

    def start(self, program, jobs, *flags):
        """Go on from what this program, with so many jobs, stored last."""
        folder = self._folders[program, jobs]
        command = ["archive", "write", "--to", folder / "archive"]
        if program == "the notary":
            command = ["notary", "run", "--signing-key", folder / "key", "--log", folder / "log"]
        flags = "--jobs", jobs, *flags
        self._casino.start(*flags, command=command, launcher=[*QUIETLY, *launcher("service")])
        services = self._casino.services
        services.insert(0, services.pop())  # The driver takes the last one for the server.
        return services[0]

    async def begin_store(self, program, jobs):
        folder = self._folders[program, jobs] = self._casino.folder / str(next(self._numbers))
        folder.mkdir()
        if program == "the notary":
            await self._casino.blackjack(
                "notary", "keygen", folder / "key", "--origin", "a.example"
            )

    async def run_afresh(self, program, jobs, events):
        await self.begin_store(program, jobs)
        began = time.perf_counter()
        cost = await _final_cost(self.start(program, jobs), events)
        return cost._replace(clock=cost.clock - began)


async def _final_cost(service, events):
    """Linux shows the CPU time of a process that has ended, until the process is reaped."""
    async with asyncio.timeout(RUN_SECONDS_MAX):
        await asyncio.to_thread(os.waitid, os.P_PID, service.process.pid, os.WEXITED | os.WNOWAIT)
    cost = Cost(*_cpu_of(service.process.pid), time.perf_counter())
    if (service.process.wait(), service.logs()[-1].get("events")) != (0, events):
        raise AssertionError(f"it did not take {events} events: {service.logs()[-1]}")
    return cost


def _cost_so_far(service):
    workers = sum(_cpu_of(worker)[0] for worker in workers_of(service.process))
    return Cost(_cpu_of(service.process.pid)[0], workers, time.perf_counter())


def _cpu_of(process_id):
    """Its own CPU time, and that of its children that have ended."""
    fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()
    user, system, their_user, their_system = (int(each) for each in fields[11:15])
    tick = os.sysconf("SC_CLK_TCK")
    return (user + system) / tick, (their_user + their_system) / tick
