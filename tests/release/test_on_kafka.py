"""A rolling upgrade and a rollback on a real broker, and programs that were written before."""

import asyncio
import re

import pytest

from tests.support.judge import judge
from tests.support.manual import samples
from tests.support.moves import bet_until_asked, deal_until_asked, open_table, quiet_answer
from tests.support.restoring import play_out

pytestmark = pytest.mark.long

TABLES = ("a", "b", "c", "d")


async def test_rounds_are_handed_over_in_their_middle(versions, release, casino):
    first, second = versions
    opener = await casino.serve(launcher=release.launcher)  # A table that we open is too new.
    async with casino.client() as client:
        rounds = {table: await open_table(client, table) for table in TABLES}
        assert await opener.stop() == 0
        leaving = await casino.serve("--snapshot-every", 1, launcher=first.launcher)
        windows = [await bet_until_asked(client, *each) for each in rounds.items()]
        arriving = await casino.serve(launcher=second.launcher)
        assert await leaving.stop() == 0
        for last in windows:
            await play_out(client, last)
    wallet = judge(client.sent.values(), client.lines, first_defaults=True)
    assert wallet.released.keys() == wallet.commands.keys()
    assert {event["outcome"] for event in client.of("round_ended")} == {"settled"}
    assert any(line["from_snapshot"] for line in arriving.logs("partition_recovered"))
    for version in versions:
        verdict = await asyncio.to_thread(
            version.blackjack, "audit", "verify", **casino.environment
        )
        assert b"PASS" in verdict


async def test_the_released_guide_runs_with_either_client_on_one_ledger(versions, release, casino):
    guide = (release.source / "docs" / "integrating.md").read_text()
    ours = f'"{casino.connection.bootstrap}", "{casino.topics.prefix}"'
    examples = re.findall(
        r"```python\n(.*?)```", guide.replace('"localhost:9092"', ours), re.DOTALL
    )
    (casino.folder / "first_round.py").write_text(examples[0])
    first, second = versions
    await casino.serve(launcher=second.launcher)

    async def printed(version, example):
        return await asyncio.to_thread(version.run, "-c", example, cwd=casino.folder)

    outputs = [await printed(first, example) for example in examples]
    with_money, balance = 2, 0
    for output in (outputs[with_money], await printed(second, examples[with_money])):
        staked, paid, shown = map(int, re.findall(rb"\d+", output))
        assert shown == (balance := balance + 10_000 - staked + paid)


async def test_log_lines_and_metrics_have_all_that_they_had(release, main, casino):
    async def told_by(version, table):
        service = await casino.serve(launcher=version.launcher)
        async with casino.client() as client:
            window = await deal_until_asked(client, table)
            await client.ask(quiet_answer(window) | {"player": "stranger"})
            await client.ask(quiet_answer(window) | {"round_id": "gone"})
            void = {"type": "void_round", "id": table, "round_id": window["round_id"], "by": "ops"}
            await client.ask(void | {"table": table})
            await client.ask(void | {"table": table})
            await client.send({"type": "show_table", "id": table, "table": "no such"})
            await service.until_logged("dead_letter")
        series = samples((await service.get("/metrics"))[1])
        assert await service.stop() == 0
        lines = [line for line in service.logs() if line["event"] != "library_log"]
        fields = {(line["event"], line["level"], name) for line in lines for name in line}
        return fields | {
            (each.name, *sorted(each.labels), each.labels.get("le")) for each in series
        }

    released = await told_by(release, "a")
    assert len(released) > 100
    ours = await told_by(main, "b")
    assert released - ours == {("blackjack_info", "key_id", "version", None)}
    assert ("blackjack_info", "digest", "key_id", "version", None) in ours  # It gained a label.
