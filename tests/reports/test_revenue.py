"""Gross gaming revenue, and the money in open rounds at both ends of a period."""

import csv
import io
from collections import Counter
from decimal import Decimal

import pytest

from tests.reports.reporting import (
    HOSTILE_SHOWN,
    at,
    audit,
    audit_json,
    eventful_month,
    forged,
    play_out,
)
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table

ROME = ("--time-zone", "Europe/Rome")


def sheet(lines, *arguments):
    return list(csv.DictReader(io.StringIO(audit("report", lines, "--csv", *arguments).stdout)))


@pytest.fixture(scope="module")
def month_end():
    story = live_table()
    play_out(at(story, "2026-03-30T22:30Z").bet({"1": 150_000}))
    at(story, "2026-03-31T21:59:55Z").bet({"1": 2000}).bet({"2": 300}, player="q", id="a")
    return play_out(at(story, "2026-03-31T22:00:01Z").cancel("a", player="q")).lines


@pytest.mark.parametrize("is_exported", [False, True], ids=["record", "export"])
@pytest.mark.parametrize(("month", "ends"), [("2026-03", (0, 2300)), ("2026-04", (2300, 0))])
def test_one_months_closing_money_is_the_next_ones_opening(month_end, month, ends, is_exported):
    period = ("--period", month, *ROME)
    lines = month_end
    if is_exported:
        lines = audit("export", lines, *period).stdout_bytes.splitlines()
    report = audit_json("report", lines, *period)
    (euros,) = report["currencies"]
    total = euros["revenue"]["total"]
    assert (total["open_at_start"], total["open_at_end"]) == ends
    assert (euros["open_at_start"]["staked"], euros["open"]["staked"]) == ends
    listed = report["open_rounds_at_start"]["listed"] + report["open_rounds"]["listed"]
    assert [(each["bettors"], each["staked"]) for each in listed] == [(2, 2300)]
    (own,) = audit_json("player", lines, "--player", "q", *period)["totals"]
    assert (own["in_open_rounds_at_start"], own["in_open_rounds"]) == tuple(
        min(n, 300) for n in ends
    )


def test_the_csv_has_the_zones_days_and_plain_numbers(month_end):
    rows = sheet(month_end, "--period", "2026-03", *ROME)
    assert [(r["day"], r["player"], r["staked"], r["open_at_end"]) for r in rows] == [
        ("2026-03-31", "p", "1500.00", "20.00"),
        ("2026-03-31", "q", "0.00", "3.00"),
    ]
    assert "1,500.00" in audit("report", month_end, "--period", "2026-03", *ROME).stdout


@pytest.mark.parametrize(
    ("start", "end"), [("00:00", "02:00"), ("00:41", "01:17"), ("00:50", "00:51")]
)
def test_all_the_money_that_moved_in_a_period_is_accounted_for(start, end):
    played = play_record(3, kind=ModernCrowd, rounds=12, mischief=0.3)
    bounds = [1772366400_000 + 1000 * (60 * int(t[:2]) + int(t[3:])) for t in (start, end)]
    kept, currencies = Counter(), {}  # What the house took in, less what it paid out.
    for event in played.events:
        if event["type"] == "bet_placed":
            currencies[event["player"]] = event["command"]["currency"]
        stakes = sum(event.get("stakes", {}).values())
        moved = {
            "bet_placed": stakes,
            "bet_cancelled": -stakes,
            "action_taken": event.get("amount", 0),
            "player_settled": -event.get("payout", 0),
        }.get(event["type"])
        if moved and bounds[0] <= event["time"] < bounds[1]:
            kept[event["player"], currencies[event["player"]]] += moved
    period = ("--from", f"2026-03-01T12:{start}", "--to", f"2026-03-01T12:{end}")
    accounts, found = audit_json("report", played.lines, *period)["currencies"], Counter()
    for account in accounts:
        revenue = account["revenue"]
        for row in revenue["by_player"]["listed"]:
            change = row["open_at_end"] - row["open_at_start"]
            found[row["player"], account["currency"]] = row["revenue"] + change
        for parts in (revenue["by_day"], revenue["by_table"], revenue["by_player"]["listed"]):
            assert {n: sum(row[n] for row in parts) for n in revenue["total"]} == revenue["total"]
    assert found == kept
    assert len(found) > 1


def test_the_csv_adds_up_to_the_report_and_other_peoples_text_stays_text():
    lines = eventful_month().lines
    rows = sheet(lines)
    for account, scale in zip(audit_json("report", lines)["currencies"], (100, 1), strict=True):
        own = [row for row in rows if row["currency"] == account["currency"]]
        revenue = account["total"]["staked"] - account["total"]["paid"]
        assert sum(Decimal(row["revenue"]) for row in own) * scale == revenue
        assert sum(int(row["revenue_minor"]) for row in own) == revenue
        assert sum(Decimal(row["refunded"]) for row in own) * scale == account["void"]["paid"]
    assert HOSTILE_SHOWN in {row["player"] for row in rows}
    formula = play_out(live_table().bet({"1": 100}, player="=1+1")).lines
    assert sheet(formula)[0]["player"] == "'=1+1"


def test_each_row_says_if_the_record_fails():
    lines = forged(eventful_month().lines)
    done = audit("report", lines, "--csv")
    assert (done.exit_code, "NOT VERIFIED" in done.stderr) == (1, True)
    assert {row["verification"] for row in sheet(lines)} == {"fail"}


def test_a_limit_keeps_the_largest_players_and_every_sum():
    story = live_table("T T T T 9 9 9 T").bet({"1": 100}, "small").bet({"1": 900}, "large")
    (euros,) = audit_json("report", play_out(story).lines, "--limit", 1)["currencies"]
    players = euros["revenue"]["by_player"]
    assert (players["count"], [each["player"] for each in players["listed"]]) == (2, ["large"])
    assert euros["revenue"]["total"]["revenue"] == 1000


def test_repeated_lines_count_once_and_are_mentioned(month_end):
    doubled = [*month_end, *month_end[3:]]
    assert sheet(doubled) == sheet(month_end)
    assert f"Skipped: {len(month_end) - 3} repeated lines." in audit("report", doubled).stdout
