"""The followers' shared process, on a real broker. The archive's writer stands for all three."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete

from blackjack.record.archive.reader import Archive
from blackjack_contracts import partition_of
from tests.generate.log_events import LOG_EVENTS
from tests.support.archives import commands_end, lines_in
from tests.support.casino import Casino, admin_client
from tests.support.records import play_record

LINES = play_record(modes={"roma": "live", "solo": "single", "uno": "single"}).lines
HALF = commands_end(LINES, len(LINES) // 2)


async def publish(casino, lines, *, abort=False):
    options = casino.connection.options()
    async with AIOKafkaProducer(**options, transactional_id=casino.topics.events) as producer:
        await producer.begin_transaction()
        for line in lines:
            number = partition_of(json.loads(line)["table"], casino.partitions)
            await producer.send(
                casino.topics.events, line, partition=number, headers=[("a", b"\xff")]
            )
        await producer.flush()
        await (producer.abort_transaction() if abort else producer.commit_transaction())
    async with asyncio.timeout(30):  # Its markers come a moment later.
        while not abort and not {*lines} <= {
            r.value for r in await casino.read(casino.topics.events)
        }:
            await asyncio.sleep(0.05)


with_any_jobs = pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.long)])


def follower(casino, folder, jobs=1):
    flags = "--follow", "--flush-seconds", 1, "--to", folder, "--jobs", jobs
    return casino.start(*flags, command=["archive", "write"])


async def until_archived(folder, lines, service):
    async with asyncio.timeout(90):
        while sorted(lines_in(folder)) != sorted(lines):
            assert service.process.poll() is None, service.log_file.read_text()
            await asyncio.sleep(0.1)


@with_any_jobs
async def test_it_follows_what_commits_and_says_how_it_fares(casino, tmp_path, jobs):
    await publish(casino, LINES[:HALF])
    await publish(casino, play_record(seed=2).lines, abort=True)
    service = await follower(casino, tmp_path / "archive", jobs).ready()
    await publish(casino, LINES[HALF - 5 :])
    await until_archived(tmp_path / "archive", LINES, service)
    for figure in (f"events_total {len(LINES)}.0", "ready 1.0", "lag_records 0.0"):
        name, value = figure.split()
        line = f'blackjack_follower_{name}{{follower="archive"}} {value}\n'
        await service.until_it_says("/metrics", line.encode())
    assert await service.stop() == 0
    for line in service.logs():
        own = line.keys() - {"event", "level", "timestamp"}
        assert own <= set(LOG_EVENTS[line["event"]].fields.split())


@pytest.mark.long
@with_any_jobs
async def test_it_stops_at_a_gap_and_keeps_what_came_before(casino, tmp_path, jobs):
    await publish(casino, LINES[:HALF])
    service = await follower(casino, tmp_path / "archive", jobs).ready()
    # One table's, since another partition's events may rightly be taken before the gap is met.
    later = [line for line in LINES[HALF:] if json.loads(line)["table"] == "solo"]
    await publish(casino, later[commands_end(later, 1) :])
    assert await service.exit_status() == 2
    assert "There is a gap" in service.logs("cannot_run")[0]["detail"]
    assert sorted(lines_in(tmp_path / "archive")) == sorted(LINES[:HALF])


@pytest.mark.long
async def test_a_trimmed_topic_needs_the_archive_that_reaches_it(casino, tmp_path):
    stale, archive, second = (tmp_path / name for name in ("stale", "archive", "second"))
    for lines, folder in ((LINES[: commands_end(LINES, 9)], stale), (LINES[:HALF], archive)):
        await publish(casino, lines[len(lines_in(stale)) :] if stale.exists() else lines)
        assert (await casino.blackjack("archive", "write", "--to", folder)).returncode == 0
    cuts = {
        TopicPartition(casino.topics.events, number): RecordsToDelete(mark.offset)
        for number, mark in Archive(str(archive)).bookmarks.items()
    }
    async with admin_client(casino.connection) as admin:
        await admin.delete_records(cuts)
    await publish(casino, LINES[HALF:])
    for command in (["audit", "verify"], ["archive", "write", "--to", second, "--jobs", 2]):
        for flags in ([], ["--archive", stale]):
            done = await casino.blackjack(*command, *flags)
            assert (done.returncode, b"--archive" in done.stderr) == (2, True)
        assert (await casino.blackjack(*command, "--archive", archive)).returncode == 0
    assert (await casino.blackjack("archive", "write", "--to", archive)).returncode == 0
    assert sorted(lines_in(second)) == sorted(lines_in(archive)) == sorted(LINES)
    assert Archive(str(second)).bookmarks == Archive(str(archive)).bookmarks


async def test_it_waits_for_a_broker_that_was_killed(own_kafka, tmp_path):
    async with Casino(own_kafka.address, tmp_path) as casino:
        await publish(casino, LINES[:HALF])
        services = {
            folder: await follower(casino, folder, jobs).ready()
            for folder, jobs in ((tmp_path / "alone", 1), (tmp_path / "with workers", 2))
        }
        own_kafka.kill()
        for service in services.values():
            assert (await service.until_it_says("/health/ready", b"Kafka failed"))[0] == 503
        await asyncio.to_thread(own_kafka.start)
        for service in services.values():
            await service.ready()
        await publish(casino, LINES[HALF:])
        for folder, service in services.items():
            await until_archived(folder, LINES, service)
