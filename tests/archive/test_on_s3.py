"""The three commands between a real broker and a real bucket, and beside ones that hang."""

import asyncio
import signal
import socket
import subprocess

import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK
from tests.support.archives import archived, lines_in
from tests.support.moves import open_table, show
from tests.support.restoring import by_table, events_of, play_rounds, succeeds, successor_of
from tests.support.s3 import HANG
from tests.support.tools import BLACKJACK, DATA, clean_environment

pytestmark = pytest.mark.long

RECORD = DATA / "golden-v1.jsonl"
LINES = RECORD.read_bytes().splitlines()
FOLLOW = ("archive", "write", "--follow", "--flush-seconds", "1")
COMMANDS = [("write", "--to"), ("restore",), ("trim", "--before", "2999-01-01", "--to")]


async def test_a_copy_replaces_the_archive_after_a_trim_and_restores_every_event(casino, bucket):
    first, copy = f"{bucket}/first", f"{bucket}/copy"
    service = await casino.serve("--snapshot-every", 1)
    async with casino.client() as client:
        await open_table(client, "idle")
        await play_rounds(client, "busy", 4)
    await service.stop()
    lines = await events_of(casino)
    await succeeds(casino, "archive", "write", "--to", first)
    await succeeds(casino, "archive", "trim", "--to", first, "--before", "2999-01-01")
    assert len(await events_of(casino)) < len(lines) / 2
    await succeeds(casino, "archive", "write", first, "--to", copy)

    await casino.delete_snapshots()
    await casino.serve("--archive", copy)
    async with casino.client() as client:
        await client.ask(show("busy"))
    assert "Added 1 event" in await succeeds(casino, "archive", "write", "--to", copy)
    await succeeds(casino, "audit", "verify", "--archive", copy)
    await succeeds(casino, "archive", "trim", "--to", copy, "--before", "2999-01-01")

    async with successor_of(casino, 2) as fresh:
        await succeeds(fresh, "archive", "restore", copy)
        restored = await events_of(fresh)
    assert by_table(restored) == by_table(lines_in(copy)) and set(lines) < set(restored)


async def test_the_writer_is_not_ready_while_the_bucket_fails_and_loses_nothing(
    casino, bucket, proxy
):
    writer = await casino.start("--to", bucket, command=FOLLOW).ready()
    proxy.fail(503)
    await succeeds(casino, "archive", "restore", RECORD)
    assert (await writer.until_it_says("/health/ready", b"HTTP status 503"))[0] == 503
    assert (await writer.get("/health/live"))[0] == 200 and writer.logs("follower_waiting")
    proxy.heal()
    await writer.ready()
    while len(await asyncio.to_thread(lines_in, bucket)) < len(LINES):
        await asyncio.sleep(0.2)
    assert (await writer.stop(), by_table(lines_in(bucket))) == (0, by_table(LINES))


async def test_sigterm_ends_a_writer_that_cannot_store_what_it_holds(casino, bucket, proxy):
    writer = await casino.start("--to", bucket, command=FOLLOW).ready()
    proxy.fail(HANG)
    await succeeds(casino, "archive", "restore", RECORD)
    assert (await writer.until_it_says("/health/ready", b"slow to answer"))[0] == 503
    assert await writer.stop() == 2


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
async def test_sigterm_ends_each_command_beside_a_hung_store(casino, bucket, proxy, words):
    proxy.fail(HANG)
    with _running(words, bucket, casino.environment) as process:
        while not proxy.faults and process.poll() is None:
            await asyncio.sleep(0.05)
        assert _stopped(process) == 2


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_sigterm_ends_each_command_beside_a_hung_broker(tmp_path, words):
    archived(LINES, tmp_path)
    with socket.create_server((LOOPBACK, 0)) as silent:
        silent.settimeout(60)
        broker = {"BLACKJACK_KAFKA_BOOTSTRAP": f"{LOOPBACK}:{silent.getsockname()[1]}"}
        with _running(words, tmp_path, broker) as process, silent.accept()[0]:
            assert _stopped(process) == 2


def _running(words, url, variables):
    command = [*BLACKJACK, "archive", *words, str(url)]
    return subprocess.Popen(command, cwd=DATA, env=clean_environment(**variables))


def _stopped(process):
    assert process.poll() is None
    process.send_signal(signal.SIGTERM)
    try:
        return process.wait(30)  # It promises 15 seconds, and the machine may be busy.
    finally:
        process.kill()
