"""What /health/ready and the lag say while Kafka or the database is in trouble."""

import math
import signal

import psycopg
import pytest

from tests.api.serving import Process, serving, until
from tests.record.follower.test_following import HALF, LINES, publish
from tests.support.casino import Casino
from tests.support.manual import assert_documented, total
from tests.support.nobody import nobody  # noqa: F401  (A fixture.)
from tests.support.tools import json_lines

pytestmark = pytest.mark.long


def lag_of(api):
    return total(api.ask("/metrics").content, "follower_lag_records")


def topics_caught_up_with(url):
    with psycopg.connect(url) as connection:
        return [topic for (topic,) in connection.execute("SELECT topic FROM api_caught_up")]


async def test_no_replica_is_ready_until_the_whole_database_has_caught_up(
    casino, postgres, tmp_path
):
    await publish(casino, LINES)
    url = postgres.new_database()
    with serving(url) as idle:  # It claims its share of the partitions, and reads none of them.
        idle.projector.share(3)
        with Process(tmp_path, "--database", url, **casino.environment) as api:
            until(lambda: len(idle.projector.share(3)) == 2 and api.logs("follower_caught_up"))
            until(lambda: idle.projector.share(3) and lag_of(api) == 0)
            assert "has not caught up" in api.ask("/health/ready").text
            idle.projector.finish()
            assert len(api.ready().every("rounds")) == 15


async def test_replicas_that_share_the_work_are_all_ready_even_one_with_no_partition(
    bootstrap, postgres, tmp_path
):
    async with Casino(bootstrap, tmp_path, partitions=1) as casino:
        await publish(casino, LINES)
        flags = ("--database", postgres.new_database())
        with (
            Process(tmp_path, *flags, **casino.environment) as one,
            Process(tmp_path, *flags, **casino.environment) as two,
        ):
            for api in (one, two):
                assert len(api.ready().every("rounds")) == 15
                until(lambda api=api: lag_of(api) == 0)


async def test_a_replica_that_reads_the_wrong_topic_leaves_the_others_ready(
    bootstrap, casino, postgres, tmp_path
):
    await publish(casino, LINES)
    flags = ("--database", url := postgres.new_database())
    with Process(tmp_path, *flags, **casino.environment) as api:
        api.ready()
        with psycopg.connect(url) as other:  # As one does that has our prefix on another cluster.
            assert other.execute("DELETE FROM api_caught_up").rowcount == 1
        until(lambda: topics_caught_up_with(url) == [casino.topics.events])
        async with Casino(bootstrap, tmp_path) as empty:
            with Process(tmp_path, *flags, **empty.environment) as stray:
                assert stray.process.wait(90) == 2
        assert "There is a fork" in stray.logs("cannot_run")[0]["detail"]
        assert topics_caught_up_with(url) == [casino.topics.events]
        api.ready()


async def test_under_a_new_prefix_it_does_not_serve_before_kafka_answers(casino, nobody, tmp_path):
    await publish(casino, LINES)
    with Process(tmp_path, **casino.environment) as api:
        api.ready()
    with Process(tmp_path, "--kafka-bootstrap", nobody, "--topic-prefix", "restored") as api:
        assert api.process.wait(90) == 2


async def test_a_locked_or_frozen_database_shows_in_readiness_and_in_the_lag(
    casino, postgres, tmp_path
):
    await publish(casino, LINES[:HALF])
    url = postgres.new_database()
    with Process(tmp_path, "--database", url, **casino.environment) as api:
        until(lambda: lag_of(api.ready()) == 0)
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE api_settlements")
            await publish(casino, LINES[HALF:])
            until(lambda: api.status_of("/health/ready") == 503 and math.isnan(lag_of(api)))
            assert api.status_of("/v1/tables") == 503
        until(lambda: lag_of(api.ready()) == 0)
        assert len(api.every("rounds")) == 15
        with postgres.frozen():
            until(lambda: api.status_of("/health/ready") == 503 and math.isnan(lag_of(api)))
            assert (api.status_of("/v1/tables"), api.status_of("/health/live")) == (503, 200)
            api.process.terminate()
            assert api.process.wait(60) == 0
    assert_documented(api.logs())


async def test_it_serves_through_a_kafka_outage_and_starts_during_one(own_kafka, tmp_path):
    async with Casino(own_kafka.address, tmp_path) as casino:
        await publish(casino, LINES[:HALF])
        with Process(tmp_path, **casino.environment) as api:
            rounds = api.ready().every("rounds")
            own_kafka.process.send_signal(signal.SIGSTOP)
            until(lambda: api.logs("follower_waiting"))
            assert (api.status_of("/health/ready"), math.isnan(lag_of(api))) == (200, True)
            api.process.terminate()
            assert api.process.wait(60) == 0
        with Process(tmp_path, **casino.environment) as api:
            assert api.ready().every("rounds") == rounds
            assert math.isnan(lag_of(api))
            own_kafka.process.send_signal(signal.SIGCONT)
            await publish(casino, LINES[HALF:])
            api.until_it_has(json_lines(b"\n".join(LINES)))
            until(lambda: lag_of(api) == 0)


def test_with_an_empty_database_a_kafka_that_never_answers_is_an_error(nobody, tmp_path):
    with Process(tmp_path, "--kafka-bootstrap", nobody) as api:
        assert api.process.wait(90) == 2
    assert "--kafka-bootstrap" in api.logs("cannot_run")[0]["detail"]
