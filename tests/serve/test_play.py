"""Both games through a real broker, from a client that knows only the contract."""

import asyncio
from random import Random

from blackjack_contracts import OpenTable, ShowTable, partition_of
from blackjack_contracts.client import Client
from tests.support.crowd import Crowd
from tests.support.judge import check_canonical, judge
from tests.support.moves import bet, deal_until_asked, open_table, quiet_answer

TABLES = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(4)}
QUICK = {"live": {"bet_ms": 300, "decision_ms": 1000}, "single": {"decision_ms": 1000}}


async def test_both_games_go_on_after_a_kill_in_mid_round_and_pass_the_audit(casino):
    service = await casino.serve()
    async with casino.client() as client:
        window = await deal_until_asked(client, "patient")
        crowd = Crowd(Random(1), TABLES, rounds=3, silence=0.05, mischief=0.1, rules=QUICK)
        await client.start_playing(crowd)
        await client.until(lambda: len(client.of("round_ended")) > 4)
        service.kill()
        service = await casino.serve()
        assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"
        await client.ask({"type": "close_table", "id": "bye", "table": "patient"})
        await client.finish_playing()

    judge(client.sent.values(), client.lines, all_ended=False)
    check_canonical(client.lines)
    records = await casino.read(casino.topics.events)
    assert {record.partition for record in records} == {0, 1, 2}
    assert all(record.partition == partition_of(record.key.decode(), 3) for record in records)
    assert all(("queued" in event) == ("command" in event) for event in client.events)
    audit = await casino.blackjack("audit", "verify")
    assert audit.returncode == 0, audit.stdout + audit.stderr
    assert await service.stop() == 0


async def test_windows_expire_by_themselves_and_then_the_service_writes_nothing(casino):
    await casino.serve()
    async with casino.client() as client:
        round_id = await open_table(client, "roma", "live", bet_ms=200, decision_ms=200)
        await client.ask(bet("roma", round_id))
        await client.until(lambda: client.of("round_ended"))
    deadlines = [window["deadline"] for window in client.of("window_opened")]
    for deadline, closed in zip(deadlines, client.of("window_closed"), strict=True):
        assert (closed["by"], closed["queued"] >= deadline) == ("expiry", True)

    await asyncio.sleep(1)
    written = await casino.end_offsets()
    await asyncio.sleep(2)
    assert await casino.end_offsets() == written


async def test_a_commands_traceparent_goes_onto_its_events_and_its_log_line(casino):
    service, trace = await casino.serve(), f"00-{'ab' * 16}-{'cd' * 8}-01"
    async with Client(casino.connection, timeout=90) as client:
        await client.send(
            OpenTable(id="o", table="t", mode="live", currency="EUR"), traceparent=trace
        )
        await client.send(ShowTable(id="s", table="t"))
        await client.send(ShowTable(id="s", table="nowhere"), traceparent=trace)
    records = await casino.read(casino.topics.events) + await casino.read(
        casino.topics.dead_letters
    )
    traces = [dict(record.headers).get("traceparent") for record in records]
    assert traces == [trace.encode(), trace.encode(), None, trace.encode()]
    await service.stop()
    assert service.logs("table_opened")[0]["traceparent"] == trace
