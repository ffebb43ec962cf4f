"""How many players the whole system sustains on this machine, found by running steps of load.

PLAYERS=300,600 in the environment names the steps, in place of the search. DATABASE=sqlite gives
the gateway SQLite, in place of PostgreSQL.
"""

import asyncio
import os
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import median, quantiles

import aiohttp

from blackjack.common.event_loop import allow_open_files
from blackjack.playground.local_kafka.broker import LocalKafka
from blackjack_contracts.client import Client
from tests.benchmarks.browsers import GROUP, LIVE_TABLES, ROUND_SECONDS, Crowd, Tally
from tests.benchmarks.figures import compare, tell
from tests.benchmarks.mirror import answer_times
from tests.gateway.books import WalletServer
from tests.gateway.playing import start_process
from tests.support.casino import Casino
from tests.support.manual import samples
from tests.support.postgres import Postgres

P99_SECONDS_MAX = 0.25
LAG_SECONDS_MAX = 2  # For followers, credits, streams, and the requests that are not plays.
BETS_SHARE_MIN = 0.95  # Of those that were due. A player does not bet until their last round ends.
FIRST_PLAYERS, STEPS = 300, 5
WARM_UP_SECONDS = 15  # A live table's betting window, so that new tables have begun to deal.
PARTITIONS = 4


@dataclass
class Step:
    players: int
    tally: Tally
    cpu_seconds: dict  # By part.
    lags: dict  # By follower: its lag in seconds, every two seconds.

    @property
    def bets(self):
        return len(self.tally.seconds["bets"])

    @property
    def answers(self):
        return self.tally.seconds["bets"] + self.tally.seconds["actions"]

    def faults(self):
        """Why the load was not sustained."""
        faults = [f"{count} × {error}" for error, count in self.tally.errors.items()]
        if _p99(self.answers) >= P99_SECONDS_MAX:
            faults.append("slow answers")
        others = self.tally.seconds["session"] + self.tally.seconds["games"]
        if max(_p99(others), _p99(self.tally.stream_lags)) >= LAG_SECONDS_MAX:
            faults.append("slow screens")
        if self.bets < BETS_SHARE_MIN * self.players:
            faults.append(f"only {self.bets} bets")
        # A lag that grows is at its worst in the last seconds. One that is unknown is NaN.
        last = {name: median(lags[-3:]) for name, lags in self.lags.items()}
        return faults + [f"{name} lags" for name, lag in last.items() if not lag < LAG_SECONDS_MAX]


async def whole_system(_):
    """The players that the whole system sustains, and a command's p99 beside a bare relay's"""
    named = [int(each) for each in os.environ.get("PLAYERS", "").split(",") if each]
    database = os.environ.get("DATABASE", "postgresql")
    if database not in ("postgresql", "sqlite") or any(each % GROUP for each in named):
        raise SystemExit(f"DATABASE is postgresql or sqlite. PLAYERS are multiples of {GROUP}.")
    allow_open_files()
    async with AsyncExitStack() as stack:
        system, steps = await System.start(stack, database), []
        print(f"  The gateway is on {database}. Each player has a round every {ROUND_SECONDS} s.")
        for number in range(len(named) or STEPS):
            if players := named[number] if named else _next_load(steps):
                steps.append(step := await system.measure(players))
                verdict = ", ".join(step.faults()) or "sustained"
                tell(f"{players:,} players: p99", [1000 * _p99(step.answers)], f"ms  {verdict}")
        if sustained := [step for step in steps if not step.faults()]:
            best = max(sustained, key=lambda step: step.players)
            is_limit = any(step.players > best.players for step in steps)
            tell("the most players sustained", [best.players], "" if is_limit else "or more")
            _tell_details(best)
            await _compare_with_a_relay(system, best.players)
        else:
            print("  No step was sustained. The last one had:")
            _tell_details(steps[-1])
        await system.check_the_money()


def _next_load(steps):
    """Grow by half until a step fails, and then halve the gap. None if no load is left to try."""
    low = max((step.players for step in steps if not step.faults()), default=0)
    high = min((step.players for step in steps if step.faults()), default=None)
    players = (low + high) / 2 if high else max(1.5 * low, FIRST_PLAYERS)
    return players if (players := int(players // GROUP * GROUP)) > low else None


def _tell_details(step):
    for route, seconds in sorted(step.tally.seconds.items()):
        about = f"ms  (median {1000 * median(seconds or [inf]):.0f} ms)"
        tell(f"{len(seconds):,} × {route}: p99", [1000 * _p99(seconds)], about)
    tell("from a bet's event to its stream: p99", [1000 * _p99(step.tally.stream_lags)], "ms")
    for part, seconds in step.cpu_seconds.items():
        about = f"ms  ({seconds / ROUND_SECONDS:.0%} of a core)"
        tell(f"{part}: CPU for each round", [1000 * seconds / max(step.bets, 1)], about)


async def _compare_with_a_relay(system, players):
    """This is a step of its own, since the relay doubles the broker's transactions."""
    await system.seat(players)
    times = await answer_times(system.casino, ROUND_SECONDS)
    print(f"  From the broker's taking a command to its answer, with {players:,} players:")
    for side, seconds in times.items():
        about = f"ms  (median {1000 * median(seconds):.0f} ms, {len(seconds):,} commands)"
        tell(f"{side}: p99", [1000 * _p99(seconds)], about)
    compare("p99 against the relay", [_p99(times["serve"])], [_p99(times["relay"])], at_most=1.5)


class System:
    """Each part is a process. The wallet shares this one with the players."""

    @classmethod
    async def start(cls, stack, database):
        self, enter = cls(), stack.enter_async_context
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(LocalKafka(folder / "kafka"))
        self._pids, flags = {"broker": broker.process.pid}, ()
        if database == "postgresql":
            postgres = stack.enter_context(Postgres())
            url, self._pids["PostgreSQL"] = postgres.new_database(), postgres._process.pid
            flags = "--ledger", url, "--database", url
        self._wallet = await enter(WalletServer())
        self.casino = casino = await enter(Casino(broker.address, folder, PARTITIONS))
        key = folder / "notary.key"
        await casino.blackjack("notary", "keygen", key, "--origin", "bench.example/log")
        notary = ["notary", "run", "--follow", "--signing-key", str(key), "--log", "log"]
        self._parts = {
            "serve": casino.start(),
            "gateway": start_process(casino, self._wallet, *flags, games=_games()),
            "notary": casino.start(command=notary),
            "archive": casino.start(command=["archive", "write", "--follow", "--to", "archive"]),
        }
        for name, part in self._parts.items():
            self._pids[name] = (await part.ready()).process.pid
        _keep_on_one_core(self._pids["gateway"])
        async with Client(casino.connection) as client:
            for number in range(LIVE_TABLES):
                await client.open_table(f"live-{number}", "live", "EUR")
        # The gateway closes a connection that is idle for 5 seconds, and a request could meet that.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
        http = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        self._crowd = Crowd(await enter(http), self._parts["gateway"].operator.url)
        stack.callback(self._crowd.hang_up)
        return self

    async def seat(self, players):
        """Return when the load is steady. Players who leave take some seconds to do so."""
        is_growing = players > self._crowd.size
        await self._crowd.resize(players)
        await asyncio.sleep(WARM_UP_SECONDS if is_growing else 0)

    async def measure(self, players):
        """A step lasts for one round of every player."""
        await self.seat(players)
        self._crowd.tally = tally = Tally()
        before, readings = self._cpu_seconds(), []
        watch = asyncio.create_task(self._watch_lags(readings))
        await asyncio.sleep(ROUND_SECONDS)
        cpu = {part: now - before[part] for part, now in self._cpu_seconds().items()}
        self._crowd.tally = Tally()
        watch.cancel()
        return Step(players, tally, cpu, _lags_in(readings))

    async def check_the_money(self):
        """A fast wrong answer fails."""
        wallet, books = self._wallet, self.casino.folder / "books.csv"
        await self.seat(0)
        await wallet.all_closed(seconds=400)  # A player who has left is silent for 5 minutes.
        books.write_text(wallet.as_csv())
        done = await self.casino.blackjack("audit", "reconcile", books)
        if done.returncode != 0 or not wallet.debits:
            raise AssertionError(f"the wallet and the record differ: {done.stdout + done.stderr}")
        print(f"  The wallet's {len(wallet.debits):,} debits and their credits match the record.")

    def _cpu_seconds(self):
        used = {part: _cpu_seconds_of_family(pid) for part, pid in self._pids.items()}
        return used | {"players and wallet": time.process_time()}

    async def _watch_lags(self, readings):
        while True:
            pages = [await part.get("/metrics") for part in list(self._parts.values())[1:]]
            found = [sample for _, page in pages for sample in samples(page)]
            readings.append((time.monotonic(), found))
            await asyncio.sleep(2)


def _lags_in(readings):
    """Each follower's lag in seconds, at its own rate, and the age of the oldest unpaid credit."""
    lags, records, events = {"the wallet": []}, {}, {}
    for _, found in readings:
        for name, labels, value, *_ in found:
            if name == "blackjack_gateway_oldest_debit_seconds" and labels["state"] == "closing":
                lags["the wallet"].append(value)
            elif name == "blackjack_follower_lag_records":
                records.setdefault(labels["follower"], []).append(value)
            elif name == "blackjack_follower_events_total":
                events.setdefault(labels["follower"], []).append(value)
    for follower, (first, *_, last) in events.items():
        rate = max(last - first, 1) / (readings[-1][0] - readings[0][0])
        lags[follower] = [each / rate for each in records[follower]]
    return lags


def _keep_on_one_core(pid):
    """As docs/performance.md advises for a gateway. Threads that start later inherit this."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {min(os.sched_getaffinity(0))})


def _games():
    live = [f'[games.live-{number}]\ntable = "live-{number}"' for number in range(LIVE_TABLES)]
    return "\n".join(['[games.solo]\nmode = "single"\ncurrency = "EUR"', *live])


def _cpu_seconds_of_family(pid):
    """The process's own, and that of its children, whether they still run or not."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:  # It has just ended, and its parent will have its time.
        return 0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(_cpu_seconds_of_family, children))


def _p99(values):
    return quantiles(values, n=100)[98] if len(values) > 1 else inf
