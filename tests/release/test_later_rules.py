"""Release 0.2.0 at the rules and the defaults that came after it."""

import asyncio
import json
from random import Random

import pytest

from blackjack.audit.verify import verify
from tests.notary.signing import KEY, signed
from tests.support.crowd import Crowd
from tests.support.forger import saved
from tests.support.judge import judge
from tests.support.modern_crowd import ModernCrowd
from tests.support.moves import show
from tests.support.records import play_record
from tests.support.story import live_table, single_table, write_key_file
from tests.support.tools import as_lines

pytestmark = pytest.mark.long

TWO_BOXES = {"1": 1000, "2": 1000}


def played_in_silence(table):
    round_id = table.bet(TWO_BOXES).last[0]["round_id"]
    while table.round_id == round_id:
        table.expire()
    return table


def old_table(**rules):
    table = single_table(defaults=1, **rules)
    table.defaults = 2
    return table


def paced():
    table = played_in_silence(old_table().set_rules(min_round_ms=10**7)).bet(TWO_BOXES)
    assert table.answer == "too_soon"
    return table


TABLES = {
    "a new table": lambda: played_in_silence(single_table()),
    "a table that names stand": lambda: played_in_silence(single_table(on_silence="stand")),
    "an old table moved to chart": lambda: played_in_silence(
        old_table().set_rules(on_silence="chart")
    ),
    "unset": lambda: played_in_silence(old_table(player="p").unset("player")),
    "pacing": paced,
    "a single table reopened": lambda: played_in_silence(old_table(player="p").close().open()),
    "a stake below the default least": lambda: played_in_silence(
        old_table(min_stake=10).open(rules={"max_stake": 50})
    ),
    "a live table reopened": lambda: played_in_silence(live_table(decks=8).close().open()),
}
NEEDS_THE_CHART = ("a new table", "an old table moved to chart")
every_table = pytest.mark.parametrize("table", TABLES)


def assert_says_upgrade(done):
    said = (done.stdout + done.stderr).decode()
    assert (done.returncode, "upgrade" in said.lower(), "FAIL" in said) == (2, True, False), said


@every_table
def test_its_auditor_says_upgrade(last_release, table):
    done = last_release.attempt("audit", "verify", "-", "--json", stdin=_record(TABLES[table]()))
    assert_says_upgrade(done)
    assert json.loads(done.stdout)["findings"] == []


@pytest.mark.parametrize("field", ["not_before", "reason"])
def test_so_it_does_where_a_cut_record_begins_with_pacing(last_release, field):
    table = paced()
    start = max(n for n, event in enumerate(table.events) if field in event)
    cut = b"\n".join(table.lines[start:])
    assert_says_upgrade(last_release.attempt("audit", "verify", "-", stdin=cut))


@every_table
def test_its_pipe_says_upgrade_and_leaves_the_journal(last_release, table, tmp_path):
    story = TABLES[table]()
    journal = saved(tmp_path / "events.jsonl", story.lines)
    flags = ("--journal", journal, "--key-file", write_key_file(tmp_path / "keys.json"))
    assert_says_upgrade(last_release.attempt("pipe", *flags, stdin=as_lines([show("t")])))
    assert journal.read_bytes() == _record(story)


@every_table
def test_its_receipt_check_passes_unless_it_needs_the_chart(last_release, table, tmp_path):
    story = TABLES[table]()
    receipt = signed(tmp_path, story.lines).receipt("t", story.of("bet_placed")[0]["round"], "p")
    (tmp_path / "receipt").write_bytes(receipt)
    done = last_release.attempt("audit", "verify-receipt", tmp_path / "receipt", "--log-key", KEY)
    if table in NEEDS_THE_CHART:
        assert_says_upgrade(done)
    else:
        assert (done.returncode, b"PASS" in done.stdout) == (0, True), done


@every_table
async def test_its_service_says_upgrade_and_writes_nothing(last_release, table, casino):
    async with casino.client() as client:
        for line in TABLES[table]().lines:
            await client.producer.send_and_wait(casino.topics.events, line, b"t")
    service = casino.start(launcher=last_release.launcher)
    assert await service.exit_status() == 2
    assert "upgrade blackjack" in service.log_file.read_text()
    assert len(await casino.read(casino.topics.events)) == len(TABLES[table]().lines)


def test_the_first_defaults_give_its_very_bytes_even_where_a_reopening_resets(
    last_release, tmp_path
):
    played = play_record(11, rounds=80, silence=0.15, mischief=0.3, kind=ModernCrowd, defaults=1)
    flags = ("--clock", "commands", "--key-file", write_key_file(tmp_path / "keys.json"))
    lines = last_release.blackjack("pipe", *flags, stdin=as_lines(played.commands)).splitlines()
    assert lines == played.lines
    assert any("previous_rules" in event for event in played.events)
    assert verify(lines).result == "pass"


def test_its_auditor_takes_the_nulls_of_a_generated_client(last_release):
    nulls = {"rules": {"decks": 8, "on_silence": None, "min_round_ms": None}, "unset": None}
    table = old_table().send({"type": "set_rules"} | nulls)
    assert b"PASS" in last_release.blackjack("audit", "verify", "-", stdin=_record(table))


async def test_old_tables_stand_through_a_rolling_upgrade_until_set_rules(last_release, casino):
    tables = {f"solo-{number}": "single" for number in range(5)} | {"roma": "live"}
    quick = {"live": {"bet_ms": 200, "decision_ms": 200}, "single": {"decision_ms": 200}}
    crowd = Crowd(Random(1), tables, rounds=10**6, silence=0.6, rules=quick)
    old = [await casino.serve("--snapshot-every", 50, launcher=last_release.launcher)]
    old.append(await casino.serve(launcher=last_release.launcher))
    async with casino.client() as client:

        async def every_table_plays():
            before = crowd.played.copy()
            await client.until(lambda: all(crowd.played[t] >= before[t] + 2 for t in tables), 120)

        def silent_hits():
            hits = [each for each in client.of("hand_moved") if each["move"] == "hit"]
            return {each["table"] for each in hits if each["by"] == "expiry"}

        await client.start_playing(crowd)
        await every_table_plays()
        for leaving in old:
            await casino.serve()
            await every_table_plays()
            assert await leaving.stop() == 0
            await every_table_plays()
        assert silent_hits() == set()
        so_far = _whole_commands(client.lines)
        moved = {"solo-0", "solo-1", "solo-2"}
        for table in moved:
            rules = {"on_silence": "chart"}
            await client.ask({"type": "set_rules", "id": table, "table": table, "rules": rules})
        await client.until(lambda: silent_hits() >= moved)
        crowd.rounds = 0
        await client.finish_playing()
    assert silent_hits() == moved
    wallet = judge(client.sent.values(), client.lines, first_defaults=True)
    assert wallet.released.keys() == wallet.commands.keys()
    assert verify(client.lines).result == "pass"
    verdict = await asyncio.to_thread(
        last_release.blackjack, "audit", "verify", "-", stdin=b"\n".join(so_far)
    )
    assert b"PASS" in verdict


def _record(table):
    return b"".join(line + b"\n" for line in table.lines)


def _whole_commands(lines):
    """A reader may have had only part of a table's latest command."""
    events = [json.loads(line) for line in lines]
    ends = {event["table"]: event["seq"] for event in events if "end" in event}
    return [line for line, e in zip(lines, events, strict=True) if e["seq"] <= ends[e["table"]]]
