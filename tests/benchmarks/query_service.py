"""The query service over a long history, and with many streams open, on both databases."""

import asyncio
import json
import re
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random
from statistics import median, quantiles

from aiokafka import AIOKafkaConsumer

from blackjack.api.privacy import FOR_ALL, owner_of
from blackjack.common.event_loop import allow_open_files
from blackjack.playground.local_kafka.broker import LOOPBACK
from tests.api.serving import Process
from tests.benchmarks.driver import PHASE_SECONDS_MAX, driving
from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.workload import mixed_tables, record, steps_of
from tests.support.postgres import Postgres
from tests.support.tools import memory_of

PAGE_ROWS = 10  # Even the short history fills such a page.
ASKS = 200
STREAMS = 2000
RATE = 300  # Commands a second: so many players, each with a round every 30 seconds.


@contextmanager
def databases():
    """A folder, and for each database a function from a name to the URL of a new one."""
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        yield (
            Path(folder),
            {
                "SQLite": lambda name: f"sqlite:///{folder}/{name}.db",
                "PostgreSQL": lambda _: postgres.new_database(),
            },
        )


async def queries(_, tables=200, rounds=12):
    """The query service's answers and memory, at ten times the history: 200 tables"""
    phases = record(mixed_tables(tables), rounds=10 * rounds)
    short, long = (
        [line for step in steps_of(some) for line in step.lines]
        for some in (phases[: 1 + 2 * rounds], phases)
    )
    print(f"  {len(short):,} events, and {len(long):,}")
    with databases() as (folder, kinds):
        for name, new_database in kinds.items():
            with ExitStack() as stack:
                sides = []
                for lines in (short, long):
                    (journal := folder / f"{len(lines)}.jsonl").write_bytes(
                        b"\n".join([*lines, b""])
                    )
                    flags = ("--record", journal, "--database", new_database(journal.stem))
                    api = stack.enter_context(Process(folder, *flags)).ready(PHASE_SECONDS_MAX)
                    sides.append((api, [json.loads(x) for x in lines if b"player_settled" in x]))
                for question in (_bet, _round, _history_page, _lobby_page):
                    _compare_answers(name, question, sides)
                peaks = [memory_of(api.process.pid, "VmHWM") / 1024 for api, _ in sides]
            tell(f"{name}: peak memory", peaks[:1], "MB")
            compare("  at ten times the history", peaks[1:], peaks[:1], at_most=1.1)
        stored = sum(file.stat().st_size for file in folder.glob(f"{len(long)}.db"))
        tell("SQLite: stored for each event", [stored / len(long)], "bytes")


def _bet(api, settled):
    return api.command(settled["lines"][0]["ref"], settled["table"])["state"] == "settled"


def _round(api, settled):
    answer = api.get(f"/v1/rounds/{settled['round_id']}", player=settled["player"])
    return answer["bet"]["payout"] == settled["payout"]


def _history_page(api, settled):
    return (
        len(api.get("/v1/rounds", player=settled["player"], limit=PAGE_ROWS)["rounds"]) == PAGE_ROWS
    )


def _lobby_page(api, _):
    return len(api.get("/v1/tables", limit=PAGE_ROWS)["tables"]) == PAGE_ROWS


def _compare_answers(name, question, sides):
    """The sides take turns, about bets from anywhere in their histories."""
    random, medians = Random(1), []
    for _ in range(REPEATS):
        turns = [
            [_milliseconds(question, a, random.choice(s)) for a, s in sides] for _ in range(ASKS)
        ]
        medians.append([median(side) for side in zip(*turns, strict=True)])
    short, long = zip(*medians, strict=True)
    tell(f"{name}: a{question.__name__.replace('_', ' ')}", short, "ms")
    compare("  at ten times the history", long, short, at_most=1.3)


def _milliseconds(question, api, settled):
    began = time.perf_counter()
    if not question(api, settled):
        raise AssertionError(f"a wrong answer about {settled}")
    return 1000 * (time.perf_counter() - began)


async def streams(bootstrap, count=STREAMS):
    """How much later an event arrives on 2,000 streams than at a plain consumer"""
    allow_open_files()
    layouts = {
        "each player's table": record(mixed_tables(count * 20 // 39 + 1), rounds=1),
        "one live table": record({"roma": "live"}, rounds=2, bettors=count),
    }
    with databases() as (folder, kinds):
        for name, new_database in kinds.items():
            for number, (layout, phases) in enumerate(layouts.items()):
                delays = await _delays(bootstrap, folder, new_database(number), phases, count)
                tell(f"{name}, {layout}: median", [median(delays)], "ms")
                check("  p99", [quantiles(delays, n=100)[98]], "ms", at_most=100)


async def _delays(bootstrap, folder, url, phases, count):
    events = [json.loads(line) for step in steps_of(phases[1:]) for line in step.lines]
    seats = {(e["table"], e["player"]): e for e in events if e["type"] == "bet_placed"}
    by_table = {table: [] for table, _ in seats}
    for event in events:
        by_table[event["table"]].append(event)
    async with driving(bootstrap, "service", phases, 1) as driver:
        with Process(folder, "--database", url, **driver.casino.environment) as api:
            await asyncio.to_thread(api.ready)
            readers = [await _Reader.open(api, *seat, by_table) for seat in list(seats)[:count]]
            plain = asyncio.create_task(
                _consume(driver.casino, len(events), began := asyncio.Event())
            )
            async with asyncio.timeout(PHASE_SECONDS_MAX):
                await began.wait()
                await driver.paced(phases[1:], RATE)
                arrivals = await plain
                for reader in readers:
                    await reader.is_done.wait()
    # Only now, since parsing would hold up the clock of the streams' last events.
    parsed = [(json.loads(line), when) for line, when in arrivals]
    theirs = {(event["table"], event["seq"]): when for event, when in parsed}
    return [
        1000 * (when - theirs[reader.table, seq])
        for reader in readers
        for seq, when in reader.arrivals()
    ]


async def _consume(casino, count, began):
    settings = {
        "bootstrap_servers": casino.connection.bootstrap,
        "isolation_level": "read_committed",
    }
    async with AIOKafkaConsumer(casino.topics.events, **settings) as consumer:
        await consumer.seek_to_end()
        began.set()
        arrivals = []
        while len(arrivals) < count:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                now = time.time()
                arrivals += [(each.value, now) for each in records]
    return arrivals


class _Reader(asyncio.Protocol):
    """It only notes when bytes come, and reads them afterwards."""

    def __init__(self, table, seqs):
        self.table = table
        self._seqs, self._last, self._chunks = seqs, b"id: %d\n" % seqs[-1], []
        self.is_open, self.is_done = asyncio.Event(), asyncio.Event()

    @classmethod
    async def open(cls, api, table, player, by_table):
        shown = [
            e for e in by_table[table] if e["type"] in FOR_ALL or (player and owner_of(e) == player)
        ]
        reader = cls(table, [event["seq"] for event in shown])
        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_connection(lambda: reader, LOOPBACK, api.port)
        transport.write(
            f"GET /v1/streams/{table}?player={player} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        )
        await reader.is_open.wait()
        return reader

    def data_received(self, data):
        self._chunks.append((time.time(), data))
        self.is_open.set()
        if self._last in data:
            self.is_done.set()

    def arrivals(self):
        found = [
            (int(seq), when)
            for when, data in self._chunks
            for seq in re.findall(rb"id: (\d+)\ndata", data)
        ]
        if [seq for seq, _ in found] != self._seqs:
            raise AssertionError("a stream lost or repeated an event")
        return found
