"""With `--jobs`, whichever process dies, nothing is stored twice, skipped or forked."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from random import Random
from zlib import crc32

import pytest

from blackjack.notary.signed_log.reader import SignedLog
from blackjack.record.archive.reader import Archive
from blackjack_contracts.receipts.notes import Note
from tests.notary.signing import Signed, signed
from tests.notary.test_process import rounds_in, run_flags
from tests.record.follower.test_following import publish
from tests.support.archives import commands_end, lines_in, saved
from tests.support.casino import Service
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.restoring import by_table
from tests.support.tools import blackjack, json_lines
from tests.support.workers import has_ended, workers_of

pytestmark = pytest.mark.long

MODES = {f"table-{n}": "single" if n % 4 else "live" for n in range(12)}
LINES = play_record(modes=MODES, kind=ModernCrowd, rounds=12).lines
HALF = commands_end(LINES, len(LINES) // 2)
KILLS = 5

# Small segments, and early head entries, so that a short run has many. SIGUSR1 cuts its patience.
HASTY = [
    sys.executable,
    "-c",
    """
import signal
from blackjack.archive import writer
from blackjack.main import main
from blackjack.notary import notary
from blackjack.record.follower import pool
writer.SEGMENT_BYTES, writer.VOLUME_SEGMENTS, notary.HEAD_ENTRY_SECONDS = 20_000, 8, 0
limits = {"SILENT_SECONDS_MAX": 1, "STOP_SECONDS_MAX": 3, "STUCK_SECONDS": 8}
signal.signal(signal.SIGUSR1, lambda *_: vars(pool).update(limits))
main()
""",
]


class OfTheNotary:
    def __init__(self, folder):
        self.site, self.folder, self.seen = Signed(folder), folder, set()
        self.command = self.following = run_flags(self.site)

    def look(self):
        """Note what is published now, and return it."""
        with suppress(FileNotFoundError):
            self.seen.add(note := self.site.checkpoint.read_bytes())
            return note

    def check(self):
        log, entries = SignedLog(str(self.site.log)), self.site.entries()
        assert all(log.extends(Note.parse(note).checkpoint) for note in self.seen)
        assert rounds_in(self.site) == rounds_in(signed(self.folder / "alone", LINES))
        for own in by_table(entries).values():
            seqs = [json.loads(entry)["seq"] for entry in own]
            assert seqs == sorted(set(seqs))
        done = blackjack("audit", "verify", saved(self.folder / "all", LINES), *self.site.flags)
        assert done.returncode == 0, done.stdout


class OfTheArchive:
    def __init__(self, folder):
        self.url, self.seen = folder / "archive", set()
        self.command = ["archive", "write", "--to", str(self.url)]
        self.following = [*self.command, "--flush-seconds", "1"]

    def look(self):
        parts = tuple(Archive(str(self.url)).segments())
        self.seen.add(parts)
        return parts

    def check(self):
        final = self.look()
        assert all(parts == final[: len(parts)] for parts in self.seen)
        assert by_table(lines_in(self.url)) == by_table(LINES)
        assert b"PASS" in blackjack("audit", "verify", self.url, "--jobs", 1).stdout


@pytest.fixture(params=[OfTheNotary, OfTheArchive])
def store(request, tmp_path):
    return request.param(tmp_path)


@pytest.fixture
def follow_file(tmp_path):
    services = []

    def start(store, record, jobs):
        flags, log = [record, "--follow", "--jobs", jobs], tmp_path / f"{len(services)}.log"
        services.append(Service(HASTY, flags, {}, log, command=store.following))
        return services[-1]

    yield start
    for service in services:
        service.kill()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def kill_at_random(store, start, write, chance):
    """Events keep coming while each run is killed, soon after it has stored some of them."""
    done = 0

    async def play(end):
        nonlocal done
        while done < end:
            some = LINES[done : commands_end(LINES, min(end, done + 60))]
            await write(some)
            done += len(some)
            await asyncio.sleep(0.1)

    for turn in range(1, KILLS + 1):
        service = await start(chance.choice([2, 3])).ready()
        workers, before = workers_of(service.process), store.look()
        playing = asyncio.create_task(play(len(LINES) * turn // KILLS))
        await until(lambda: store.look() != before)  # noqa: B023
        await asyncio.sleep(chance.random())
        if turn % 2:
            os.kill(victim := chance.choice(workers), signal.SIGKILL)
            assert await service.exit_status() == 2
            assert f"(process {victim}) was killed by signal 9" in service.logs()[-1]["detail"]
        else:
            service.kill()
        await until(lambda: all(map(has_ended, workers)))  # noqa: B023
        store.look()
        await playing
    assert len(store.seen) > KILLS


async def test_random_kills_while_a_file_grows(store, follow_file, tmp_path):
    record = saved(tmp_path / "record", [])

    async def write(lines):
        with record.open("ab") as file:
            file.writelines(line + b"\n" for line in lines)

    await kill_at_random(store, lambda jobs: follow_file(store, record, jobs), write, Random(1))
    assert blackjack(*store.command, record).returncode == 0
    store.check()


async def test_random_kills_while_the_topic_grows(store, casino):
    def start(jobs):
        return casino.start("--follow", "--jobs", jobs, command=store.following, launcher=HASTY)

    await kill_at_random(store, start, lambda lines: publish(casino, lines), Random(2))
    more_than_partitions = casino.partitions + 2
    assert (await casino.blackjack(*store.command, "--jobs", more_than_partitions)).returncode == 0
    store.check()


def test_workers_share_a_pipe_of_wrapped_events_and_an_archive(store, tmp_path):
    wrapped = b"".join(b'{"table": "sink", "value": %b}\n' % line for line in LINES[:HALF])
    done = blackjack(*store.command, "-", "--jobs", 2, stdin=wrapped)
    assert json_lines(done.stderr)[-1]["events"] == HALF, done.stderr
    source = tmp_path / "source"
    blackjack("archive", "write", saved(tmp_path / "record", LINES), "--to", source)
    done = blackjack(*store.command, source, "--jobs", 3)
    assert json_lines(done.stderr)[-1]["events"] == len(LINES) - HALF, done.stderr
    store.check()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seq": 10_000}, "There is a gap in the table"),
        ({"prev": "0" * 64}, "There is a fork in the table"),
        ({"jackpot": 1}, "upgrade blackjack"),
        ({"table": 7}, f"Line {HALF + 1} of the record is not an event"),
    ],
)
def test_a_workers_error_ends_the_run_and_all_before_it_is_kept(tmp_path, change, words):
    changed = json.dumps(json.loads(LINES[HALF]) | change | {"end": True}).encode()
    record, site = saved(tmp_path / "record", [*LINES[:HALF], changed]), Signed(tmp_path)
    done = blackjack(*run_flags(site), record, "--jobs", 2)
    assert (done.returncode, words in json_lines(done.stderr)[-1]["detail"]) == (2, True)
    assert rounds_in(site) == rounds_in(signed(tmp_path / "alone", LINES[:HALF]))


async def test_a_damaged_line_is_named_and_never_taken_for_a_gap(follow_file, tmp_path):
    """The line's own worker would see only a gap. The other one is paused, so it can't be first."""
    own = next(lines for table, lines in by_table(LINES).items() if crc32(table.encode()) % 2)
    record = saved(tmp_path / "record", [])
    service = await follow_file(OfTheArchive(tmp_path), record, 2).ready()
    os.kill(other := workers_of(service.process)[0], signal.SIGSTOP)
    try:
        with record.open("ab") as file:
            file.write(b"\n".join([own[0][:40], *own[1:], b""]))
        await asyncio.sleep(2)
    finally:
        os.kill(other, signal.SIGCONT)
    assert await service.exit_status() == 2
    assert "Line 1 of the record is not an event" in service.logs()[-1]["detail"]


@pytest.mark.parametrize(("is_stopped", "seconds"), [(True, 3), (False, 8)])
async def test_a_hung_worker_shows_in_health_and_is_killed(
    follow_file, tmp_path, is_stopped, seconds
):
    record = saved(tmp_path / "record", LINES[:HALF])
    service = await follow_file(OfTheArchive(tmp_path), record, 2).ready()
    os.kill(hung := workers_of(service.process)[0], signal.SIGSTOP)
    try:
        service.process.send_signal(signal.SIGUSR1)
        words = f"(process {hung}) has been silent".encode()
        assert (await service.until_it_says("/health/ready", words))[0] == 503
        assert await (service.stop() if is_stopped else service.exit_status()) == 2
    finally:
        if not (was_ended := has_ended(hung)):
            os.kill(hung, signal.SIGKILL)
    assert was_ended
    assert f"{hung}) did not answer for {seconds} seconds" in service.logs()[-1]["detail"]


async def test_sigterm_to_every_process_is_a_clean_stop(follow_file, tmp_path):
    store = OfTheNotary(tmp_path)
    service = await follow_file(store, saved(tmp_path / "record", LINES), 2).ready()
    for worker in workers_of(service.process):
        os.kill(worker, signal.SIGTERM)
    assert await service.stop() == 0
    store.check()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_so_is_a_signal_that_comes_while_the_workers_start(follow_file, tmp_path, number):
    service = follow_file(OfTheArchive(tmp_path), saved(tmp_path / "record", LINES[:HALF]), 2)
    await until(lambda: len(workers_of(service.process)) == 2)
    for process in (*workers_of(service.process), service.process.pid):
        os.kill(process, number)
    assert await service.exit_status() == 0
    assert service.logs()[-1]["event"] == "follower_stopped"


async def test_new_partitions_get_new_workers(casino, tmp_path):
    store = OfTheArchive(tmp_path)
    service = await casino.start("--follow", "--jobs", 4, command=store.following).ready()
    assert len(workers_of(service.process)) == casino.partitions == 3
    await casino.grow(casino.topics.events)
    casino.partitions += 1
    await publish(casino, LINES)
    await until(lambda: len(lines_in(store.url)) == len(LINES))
    assert len(workers_of(service.process)) == 4
    store.check()
