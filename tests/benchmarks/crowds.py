"""The query service beside a crowded table, and with readers who have stopped reading."""

import json
import socket
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from blackjack.playground.local_kafka.broker import LOOPBACK
from tests.api.serving import Process, until
from tests.benchmarks.driver import PHASE_SECONDS_MAX
from tests.benchmarks.figures import REPEATS, check, compare, tell
from tests.benchmarks.workload import record, steps_of
from tests.support.tools import memory_of

ASKS = 60
POLLERS = 30
STALLED = 100
FIRST_SECONDS = 3
DROP_SECONDS = 90  # The service should drop a stalled reader within 60.
APPEND_EVENTS = 200  # Each append becomes about one transaction.


def _lines(phases):
    return [line for step in steps_of(phases) for line in step.lines]


@contextmanager
def _serving(lines):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "events.jsonl").write_bytes(b"\n".join([*lines, b""]))
        with Process(folder, "--record", "events.jsonl", "--database", "sqlite:///api.db") as api:
            yield api.ready(PHASE_SECONDS_MAX), folder


async def crowds(_, bettors=4000):
    """A table of 4,000 bettors beside a table of one: the answers of both, and SQLite's WAL"""
    crowded = record({"crowded": "live"}, rounds=8, bettors=bettors)
    quiet = record({"quiet": "live"}, rounds=2, bettors=1)
    lines = _lines(crowded[:4] + quiet[:4])  # One round has ended, and the next has been dealt.
    settled = [json.loads(line) for line in lines if b'"player_settled"' in line]
    bets = {event["table"]: event for event in settled if event["round"] == 1}
    paths = {
        "screen": "/v1/tables/{table}?player={player}",
        "round": "/v1/rounds/{round_id}?player={player}",
        "command": "/v1/commands?table={table}&id={lines[0][ref]}",
    }
    with _serving(lines) as (api, folder):
        screens = {table: paths["screen"].format(**bet) for table, bet in bets.items()}
        with _polled(api, screens, "as the round is first read"):
            time.sleep(FIRST_SECONDS)
        for name, path in paths.items():
            _compare(name, api, *(path.format(**bets[table]) for table in ("crowded", "quiet")))
        later = _lines(crowded[4:])
        with _polled(api, screens, f"during {len(later):,} events"):
            wal_bytes = _largest_wal(api, folder, later)
        tell("SQLite's database", [(folder / "api.db").stat().st_size / 2**20], "MB")
        check("  its WAL at the most", [wal_bytes / 2**20], "MB", at_most=48)


def _milliseconds(api, path):
    began = time.perf_counter()
    api.ask(path).raise_for_status()
    return 1000 * (time.perf_counter() - began)


def _compare(name, api, *paths):
    repeats = []
    for _ in range(REPEATS):
        turns = [[_milliseconds(api, path) for path in paths] for _ in range(ASKS)]
        repeats.append([median(side) for side in zip(*turns, strict=True)])
    crowded, quiet = zip(*repeats, strict=True)
    tell(f"A quiet table's {name}", quiet, "ms")
    compare("  at the crowded table", crowded, quiet, at_most=2)


@contextmanager
def _polled(api, screens, when):
    """Thirty ask for the crowded table's screen without a pause, and one for the quiet table's."""
    is_over = threading.Event()

    def poll(path):
        answers = []
        while not (answers and is_over.is_set()):
            answer = api.ask(path)
            answers.append((answer.status_code, 1000 * answer.elapsed.total_seconds()))
        return answers

    with ThreadPoolExecutor(POLLERS + 1) as pool:
        polls = [pool.submit(poll, screens[t]) for t in ["quiet", *["crowded"] * POLLERS]]
        try:
            yield
        finally:
            is_over.set()
    statuses = Counter(status for each in polls for status, _ in each.result())
    print(f"  {POLLERS} pollers and the quiet table's got {statuses.total():,} answers {when}")
    check("  answers that failed", [statuses.total() - statuses[200]], "", at_most=0)
    tell("  the quiet table's screen", [ms for _, ms in polls[0].result()], "ms")


def _largest_wal(api, folder, lines):
    def append():
        with (folder / "events.jsonl").open("ab", buffering=0) as journal:
            for at in range(0, len(lines), APPEND_EVENTS):
                journal.write(b"\n".join([*lines[at : at + APPEND_EVENTS], b""]))
                time.sleep(0.1)
        api.until_it_has([json.loads(lines[-1])])

    with ThreadPoolExecutor(1) as pool:
        playing, largest = pool.submit(append), 0
        while not wait([playing], 0.01).done:
            largest = max(largest, (folder / "api.db-wal").stat().st_size)
        playing.result()
    return largest


def _sockets_of(api):
    return sum(each.is_socket() for each in Path(f"/proc/{api.process.pid}/fd").iterdir())


async def stalled(_, rounds=1000):
    """The query service's memory and sockets for 100 readers from after=0 who read nothing"""
    lines = _lines(record({"t": "live"}, rounds=rounds, bettors=1))
    with _serving(lines) as (api, _), ExitStack() as stack:
        with api.stream(after=0) as stream:
            stream.up_to(100)
        api.http.close()
        time.sleep(1)  # For the service to close its ends.
        before, sockets = memory_of(api.process.pid), _sockets_of(api)
        for _ in range(STALLED):
            reader = stack.enter_context(socket.socket())
            reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            reader.connect((LOOPBACK, api.port))
            reader.sendall(b"GET /v1/streams/t?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        until(lambda: _sockets_of(api) == sockets + STALLED)
        began, sizes = time.monotonic(), []
        while (kept := _sockets_of(api) - sockets) and time.monotonic() < began + DROP_SECONDS:
            sizes.append(memory_of(api.process.pid))
            time.sleep(0.1)
        seconds = time.monotonic() - began
        if not api.logs("stream_dropped"):
            raise AssertionError("no stream was dropped")
    print(f"  {len(lines):,} events")
    check("Memory for each stalled reader", [(max(sizes) - before) / STALLED], "KB", at_most=256)
    check(f"Their sockets that are open after {seconds:.0f} s", [kept], "", at_most=0)
