import json
import subprocess
import sys
from contextlib import suppress
from random import Random

import pytest
from aiokafka import AIOKafkaProducer

from blackjack.record.gate import TooNew, flaw_in
from blackjack.record.period import Period
from blackjack.reports.cli import verification
from blackjack.reports.returns import statistics
from blackjack.reports.returns.gather import Report
from blackjack.reports.returns.sections import account_sections, incident_sections
from blackjack.reports.statement import Statement
from blackjack_contracts.limits import STAKE_MAX
from tests.reports.reporting import (
    HOSTILE,
    HOSTILE_SHOWN,
    audit,
    audit_json,
    eventful_month,
    forged,
    play_out,
)
from tests.support.records import play_record
from tests.support.story import live_table, single_table
from tests.support.tools import blackjack

pytestmark = pytest.mark.long

MARCH = ("--period", "2026-03", "--time-zone", "Europe/Rome")


@pytest.fixture(scope="module")
def month():
    return eventful_month()


@pytest.fixture(scope="module")
def march(month):
    return audit_json("report", month.lines, *MARCH)


def test_the_sums_are_those_of_the_settlements_and_voids_are_apart():
    played = play_record(4, rounds=40, silence=0.1, mischief=0.1)
    (euros,) = audit_json("report", played.lines)["currencies"]
    settlements = [event for event in played.events if event["type"] == "player_settled"]
    voids = [each for each in settlements if each["lines"][0]["outcome"] == "void"]
    assert euros["void"]["paid"] == sum(each["payout"] for each in voids) > 0
    assert [row["table"] for row in euros["by_table"]] == ["roma", "solo"]
    for row in euros["by_table"]:
        own = [each for each in settlements if each["table"] == row["table"] and each not in voids]
        assert row["staked"] == sum(each["staked"] for each in own)
        assert row["paid"] == sum(each["payout"] for each in own)
        assert (row["bets"], row["rounds"]) == (len(own), len({each["round"] for each in own}))
    assert euros["total"]["paid"] == sum(row["paid"] for row in euros["by_rules"])


def test_currencies_and_rules_are_kept_apart_and_the_zone_decides_the_month(month, march):
    euros, yen = march["currencies"]
    assert (yen["currency"], yen["total"]["staked"]) == ("JPY", 5000)
    assert sorted((row["rounds"], row["staked"]) for row in euros["by_table"]) == [
        (1, 200),
        (8, 8 * 52_000),
    ]
    assert sorted(each["house_edge_percent"] for each in march["rules"].values()) == [
        0.6121,
        0.6359,
    ]
    in_utc = audit_json("report", month.lines, "--period", "2026-03")
    assert in_utc["currencies"][0]["total"]["staked"] == 200 + 500 + 777


def test_an_honest_small_sample_is_neither_accused_nor_cleared(march):
    total = march["currencies"][0]["total"]
    assert (total["judgement"], total["band_percent"]) == ("too_few", None)
    assert (march["cards"]["judgement"], march["cards"]["p_value"]) == ("too_few", None)


def test_voids_say_who_ordered_them(march):
    assert [
        (void["command"], void["ordered_by"], void["reason"], void["refunded"])
        for void in march["voids"]["listed"]
    ] == [
        ("void_round", HOSTILE, HOSTILE, 700),
        ("void_round", None, "after a halt", 300),
    ]


def test_an_empty_round_that_the_service_replaced_is_no_void():
    story = live_table(max_players=1)
    while not story.of("round_ended"):
        story.bet({"1": 1}, player=f"p{len(story.events)}")
    assert "Not counted: 1 round that ended with no bet." in audit("report", story.lines).stdout


def test_rule_changes_and_halts_are_listed(march):
    (change,), (halt,) = march["rule_changes"]["listed"], march["halts"]["listed"]
    assert (change["ordered_by"], change["changes"]["decks"]) == ("bruno", {"from": 6, "to": 8})
    assert halt["time"] == "2026-03-11T10:00:00.000+01:00"
    assert halt["ended"]["time"] == "2026-03-11T10:05:00.000+01:00"


def test_a_halt_is_listed_in_every_period_that_it_touches(month):
    def halts(start, end):
        return audit_json("report", month.lines, "--from", start, "--to", end)["halts"]["count"]

    assert halts("2026-03-11T09:01", "2026-03-11T09:02") == 1
    assert halts("2026-03-01", "2026-03-10") == halts("2026-03-12", "2026-03-31") == 0


def test_open_money_is_what_was_on_the_table_when_the_period_ended(month, march):
    assert march["currencies"][0]["open"] == {"rounds": 1, "staked": 500, "paid": 0}
    april = audit_json("report", month.lines, "--period", "2026-04", "--tz", "Europe/Rome")
    assert (april["currencies"][0]["total"]["staked"], april["open_rounds"]["count"]) == (1277, 0)


def test_a_cancelled_bet_is_not_open_money():
    story = live_table().bet({"1": 100}, id="a").bet({"2": 250}, player="q").cancel("a")
    (open_round,) = audit_json("report", story.lines)["open_rounds"]["listed"]
    assert (open_round["bettors"], open_round["staked"]) == (1, 250)


def test_large_wins_go_by_each_currencys_threshold_and_a_limit_hides_no_count(month):
    won = [each["payout"] - each["staked"] for each in month.of("player_settled")]
    large = sorted((each for each in won if each >= 10_001), reverse=True)
    arguments = ("--large-win", "100.01eur", "--large-win", "999,999", "--limit", 1)
    euros, yen = (
        a["large_wins"] for a in audit_json("report", month.lines, *arguments)["currencies"]
    )
    assert (euros["threshold"], yen["threshold"]) == (10_001, 999_999)
    assert euros["count"] == len(large) > 1
    assert [win["won"] for win in euros["listed"]] == large[:1]
    assert f"{len(large)} in all, of which 1" in audit("report", month.lines, *arguments).stdout


def test_other_peoples_text_stays_text(month):
    done = audit("report", month.lines, *MARCH, "--table", "t")
    assert done.exit_code == 0
    assert "<img" in done.stdout and "[bold red]" in done.stdout and ":smile:" in done.stdout
    assert HOSTILE_SHOWN in done.stdout
    assert "\x1b" not in done.stdout and "\u202e" not in done.stdout
    assert "JPY" not in done.stdout
    assert audit("report", month.lines, "--json").stdout.isascii()


def test_a_record_that_fails_says_so_first_and_last(month):
    done = audit("report", forged(month.lines))
    lines = done.stdout.splitlines()
    assert done.exit_code == 1
    assert lines[2].startswith("NOT VERIFIED") and lines[-1].startswith("NOT VERIFIED")
    assert audit_json("report", forged(month.lines))["verification"]["result"] == "fail"


def test_an_alarm_is_a_finding_though_the_record_verifies(monkeypatch):
    lines = play_record(1, {"roma": "live"}, rounds=60).lines
    assert audit("report", lines).exit_code == 0
    monkeypatch.setattr(statistics, "FALSE_ALARMS", 100)  # Now any result is one.
    done = audit("report", lines)
    assert done.exit_code == 1
    assert done.stdout.splitlines()[-1].endswith("luck does not explain what is marked ALARM.")


@pytest.mark.parametrize("command", [["report"], ["player", "--player", "p"]])
def test_a_kept_head_and_strictness_are_part_of_the_verdict(month, command, tmp_path):
    name, *flags = command
    (tmp_path / "heads").write_text(audit("verify", month.lines).stdout)
    flags += ["--heads", tmp_path / "heads"]
    last_command = max(n for n, event in enumerate(month.events) if "command" in event)
    assert audit(name, month.lines, *flags, "--strict").exit_code == 0
    cut = audit(name, month.lines[:last_command], *flags)
    assert (cut.exit_code, "NOT VERIFIED" in cut.stdout) == (1, True)
    assert audit(*command[:1], month.lines[2:], *command[1:], "--strict").exit_code == 1


def test_an_empty_record_is_not_a_clean_one():
    done = audit("report", [])
    assert (done.exit_code, "NOT VERIFIED" in done.stdout) == (1, True)


def test_rounds_whose_rules_are_cut_off_are_counted_apart(month):
    report = audit_json("report", month.lines[2:], "--table", "t", "--allow-gaps")
    (euros,) = report["currencies"]
    assert report["verification"]["result"] == "partial"
    assert (euros["incomplete"]["rounds"], euros["incomplete"]["staked"]) == (9, 900 + 8 * 52_000)
    assert euros["total"]["staked"] == 200 + 1277


def test_no_forgery_of_the_right_form_stops_a_report_or_a_statement():
    events, random = play_record(2, rounds=4, silence=0.2, mischief=0.2).events, Random(1)
    for _ in range(300):
        changed = [dict(event) for event in events if random.random() > 0.01]
        for _ in range(15):
            event, donor = random.choice(changed), random.choice(events)
            name = random.choice(list(donor))
            with suppress(TooNew):
                if not flaw_in(event | {name: donor[name]}):
                    event[name] = donor[name]
        report, statement = Report(Period(), 10), Statement("roma-p0", Period())
        for event in changed:
            report.take(event, b"")
            statement.take(event, b"")
        body = report.finish()
        sections = [*incident_sections(body, Period())]
        for account in body["currencies"]:
            sections += account_sections(account, body, Period())
        assert all(len(row) == len(each.headings) for each in sections for row in each.rows)
        assert statement.finish()["is_in_record"]
        assert [*statement.rounds(), *statement.unknown_rounds()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--large-win", "lots"], "not an amount"),
        (["--large-win", "12,50"], "not an amount"),
        (["--csv", "--json"], "both write to standard output"),
        (["--table", "nowhere"], "no table nowhere"),
        (["--html", "events.jsonl"], "exists and is not an HTML page"),
        (["--html", "no/such/page.html"], "Can't write"),
        (["--html", "-", "--json"], "both write to standard output"),
    ],
)
def test_bad_arguments_are_refused_and_the_record_is_kept(tmp_path, arguments, cause):
    record = b"\n".join(live_table().lines)
    (tmp_path / "events.jsonl").write_bytes(record)
    done = blackjack("audit", "report", "events.jsonl", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, b"")
    assert cause in done.stderr.decode()
    assert (tmp_path / "events.jsonl").read_bytes() == record


def test_it_reads_standard_input_and_names_a_line_that_is_no_event():
    record = b"\n".join(live_table().bet({"1": 100}).lines)
    done = blackjack("audit", "report", "-", "--json", stdin=record)
    assert json.loads(done.stdout)["open_rounds"]["count"] == 1
    done = blackjack("audit", "report", "-", stdin=record + b"\nnonsense")
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"Line 5 of the record" in done.stderr


async def test_the_topic_gives_the_same_report_and_statement_as_the_file(casino, month, march):
    async with AIOKafkaProducer(bootstrap_servers=casino.connection.bootstrap) as producer:
        for event, line in zip(month.events, month.lines, strict=True):
            await producer.send(casino.topics.events, line, event["table"].encode())
    report = json.loads((await casino.blackjack("audit", "report", "--json", *MARCH)).stdout)
    assert report | {"record": march["record"]} == march
    statement = await casino.blackjack("audit", "player", "--player", "p", "--json")
    assert json.loads(statement.stdout) == audit_json("player", month.lines, "--player", "p")


def test_a_small_report_works_out_only_the_odds_of_the_cards_that_it_saw(tmp_path):
    story = play_out(single_table("T 6 T 7 5 7", on_silence="stand").bet({"1": 100, "2": 100}))
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(story.lines))
    script = """
from blackjack.reports.cli.report import command
from blackjack.odds.hands import facts_of, play_against
try:
    command(["events.jsonl"])
finally:
    print(play_against.cache_info().currsize, facts_of.cache_info().currsize)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=False
    )
    dealers_cards, hands = map(int, done.stdout.splitlines()[-1].split())
    assert (dealers_cards, 0 < hands < 1000) == (1, True)  # Of 10, and about 12,000.


@pytest.mark.parametrize("columns", [40, 80])
def test_a_narrow_terminal_breaks_no_figure(monkeypatch, columns):
    monkeypatch.setattr(verification, "_FILE_COLUMNS", columns)
    story = live_table(max_stake=STAKE_MAX).bet(dict.fromkeys("123", STAKE_MAX), player="W" * 128)
    text = audit("report", play_out(story).lines).stdout
    assert text.count("300,000,000.00") == text.count("300,0") >= 6
    assert max(map(len, text.splitlines())) <= columns
