"""The routes of a running service."""

import http.client
import json
from random import Random

import pytest

from tests.support.crowd import Crowd
from tests.support.faulty_serve import FAULTY
from tests.support.manual import assert_documented, total

pytestmark = pytest.mark.long

ROUTES = ["/", "/asyncapi", "/asyncapi.json", "/metrics", "/health/live", "/health/ready"]


def status_of(service, method, path):
    connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=30)
    try:
        connection.request(method, path)
        return connection.getresponse().status
    finally:
        connection.close()


async def test_http_is_on_loopback_and_only_reads(casino):
    service = await casino.serve()
    assert service.logs("service_started")[0]["http_host"] == "127.0.0.1"
    for path in ROUTES:
        statuses = [status_of(service, method, path) for method in ("GET", "POST", "PUT", "DELETE")]
        assert statuses == [200, 405, 405, 405]
    assert status_of(service, "GET", "/no/such/route") == 404
    document = json.loads((await service.get("/asyncapi.json"))[1])
    assert document["channels"]["bets"]["address"] == casino.topics.bets


async def test_the_log_and_the_metrics_agree_with_the_events(casino):
    service = await casino.serve()
    quick = {"live": {"bet_ms": 300, "decision_ms": 1000}, "single": {"decision_ms": 1000}}
    crowd = Crowd(Random(2), {"a": "live", "b": "single"}, rounds=3, mischief=0.3, rules=quick)
    async with casino.client() as client:
        await client.start_playing(crowd)
        await client.finish_playing()
        await client.ask({"type": "show_table", "id": "last-a", "table": "a"})
        await client.ask({"type": "show_table", "id": "last-b", "table": "b"})
    metrics = (await service.get("/metrics"))[1]
    assert await service.stop() == 0
    assert_documented(service.logs())
    for kind in ("round_ended", "player_settled"):
        logged = {(line["table"], line["seq"]) for line in service.logs(kind)}
        assert logged == {(event["table"], event["seq"]) for event in client.of(kind)}
    assert total(metrics, "rounds_total") == len(client.of("round_ended"))
    assert total(metrics, "payouts_total") == sum(e["payout"] for e in client.of("player_settled"))
    assert total(metrics, "recovery_seconds_count") == total(metrics, "partitions") == 3
    assert casino.topics.bets.encode() in metrics  # Its lag.
    for key in json.loads(casino.key_file.read_text())["keys"].values():
        assert key not in service.log_file.read_text() + metrics.decode()


async def test_an_aborted_batch_is_counted_and_its_commands_are_told_only_once(casino):
    service = await casino.serve(launcher=FAULTY, FAULT="abort_once")
    async with casino.client() as client:
        command = {"type": "open_table", "id": "c1", "table": "roma"}
        await client.ask(command | {"mode": "live", "currency": "EUR"})
    metrics = (await service.get("/metrics"))[1]
    assert await service.stop() == 0
    assert total(metrics, "transactions_total", outcome="aborted") == 1
    told = [line["event"] for line in service.logs()]
    assert told.count("table_opened") == 1
    assert told.index("partition_failed") < told.index("table_opened")


async def test_it_is_not_ready_while_it_restores(casino):
    service = casino.start(launcher=FAULTY, FAULT="slow_restore")
    assert (await service.until_it_says("/health/ready", b"restoring partitions [0, 1, 2]"))[
        0
    ] == 503
    assert (await service.get("/health/live"))[0] == 200
    (casino.folder / "go").touch()
    await service.ready()


async def test_it_is_not_live_when_a_worker_stops_turning(casino):
    service = casino.start(launcher=FAULTY, FAULT="stuck")
    assert (await service.until_it_says("/health/live", b"is stuck"))[0] == 503
    assert await service.stop() == 0
