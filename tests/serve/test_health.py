"""Liveness, readiness and the gauges: on a desk, and through a real outage."""

import asyncio
import time

import pytest

from blackjack.common.clock import wall_time
from blackjack.serve.health import STUCK_SECONDS
from tests.support.casino import Casino
from tests.support.desk import Desk, logged  # noqa: F401
from tests.support.manual import assert_documented, total

OPEN = {"type": "open_table", "id": "c1", "table": "roma", "mode": "live", "currency": "EUR"}


def test_a_silent_worker_is_stuck_unless_an_outage_or_a_restore_explains_it():
    desk, long_ago = Desk(), time.monotonic() - STUCK_SECONDS - 1
    desk.worker.last_turn = long_ago
    assert desk.health.why_not_live() is None  # The broker has only just come back.
    desk.steady_since = long_ago
    assert "partition 0 is stuck" in desk.health.why_not_live()
    assert total(desk.metrics(), "live") == 0
    desk.worker.partition = None
    assert desk.health.why_not_live() is None


def test_lag_is_the_distance_to_the_end():
    desk = Desk()
    desk.lag_behind(7)
    assert total(desk.metrics(), "lag_records", topic="blackjack.bets", partition="0") == 7


def test_a_window_is_overdue_only_after_its_full_length_with_a_broker(logged):
    desk, an_hour_ago = Desk(), wall_time() - 3_600_000
    desk.send(OPEN, at=an_hour_ago)
    desk.send(desk.bet("c2"), at=an_hour_ago)  # It opens a window of 15 seconds.

    def overdue(*, steady_for, owned_for):
        desk.steady_since = time.monotonic() - steady_for
        desk.telemetry.timers_restarted[0] = time.monotonic() - owned_for
        return total(desk.metrics(), "oldest_overdue_window_seconds")

    assert overdue(steady_for=1, owned_for=9000) == overdue(steady_for=9000, owned_for=1) == 0
    assert overdue(steady_for=9000, owned_for=115) == pytest.approx(100, abs=10)
    assert overdue(steady_for=9000, owned_for=9000) == pytest.approx(3585, abs=10)
    desk.health.remind()
    assert logged()[-1].items() >= {"event": "window_overdue", "table": "roma", "round": 1}.items()


async def until(service, path, status):
    async with asyncio.timeout(90):
        while (await service.get(path))[0] != status:
            assert (await service.get("/health/live"))[0] == 200
            await asyncio.sleep(0.1)


async def test_through_an_outage_it_is_live_but_not_ready_and_then_plays_on(own_kafka, tmp_path):
    async with Casino(own_kafka.address, tmp_path, partitions=2) as casino:
        stays, leaves = casino.start(), casino.start()
        for service in (stays, leaves):
            await service.ready()

        own_kafka.kill()
        await until(stays, "/health/ready", 503)
        await stays.until_logged("broker_lost")
        assert await stays.get("/health/ready") == (503, b"not ready: no broker answers\n")
        assert await stays.get("/health/live") == (200, b"live\n")
        assert total((await stays.get("/metrics"))[1], "broker_up") == 0
        assert await leaves.stop() == 0

        own_kafka.start()  # On this thread, with which the broker's life ends.
        await until(stays, "/health/ready", 200)
        async with casino.client() as client:
            assert (await client.ask(OPEN))[0]["type"] == "table_opened"
        await stays.until_logged("broker_back")
        assert await stays.stop() == 0
    assert_documented(stays.logs() + leaves.logs())
