"""Records that use all that release 0.1.0 lacked, through the audit and the reports."""

import csv
import io
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.reports.reporting import audit, audit_json
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record


@pytest.fixture(scope="module")
def played():
    return play_record(3, kind=ModernCrowd, rounds=25, mischief=0.3)


def of(played, kind):
    return [event for event in played.events if event["type"] == kind]


def test_nothing_is_added_across_currencies(played):
    staked = Counter()
    for settled in of(played, "player_settled"):
        if settled["lines"][0]["outcome"] != "void":
            staked[settled["currency"]] += settled["staked"]
    report = audit_json("report", played.lines)
    assert report["verification"]["result"] == "pass"
    assert len(staked) == 2
    assert {each["currency"]: each["total"]["staked"] for each in report["currencies"]} == staked


def test_a_report_parted_by_a_meta_key_adds_up(played):
    for account in audit_json("report", played.lines, "--by-meta", "brand")["currencies"]:
        parts = account["by_meta"]
        assert len(parts) == 3
        assert sum(part["staked"] for part in parts) == account["total"]["staked"]


def test_the_csv_carries_a_meta_key(played):
    rows = csv.DictReader(
        io.StringIO(audit("export", played.lines, "--format", "csv", "--meta", "brand").stdout)
    )
    assert {row["meta_brand"] for row in rows} == {"a", "b", ""}


def test_an_extract_that_begins_after_a_change_of_rules_verifies(played):
    changes = of(played, "rules_changed")
    assert len(changes) > 2
    for change in changes:
        for after in (0, 1000):
            start = datetime.fromtimestamp((change["time"] + after) / 1000, UTC).isoformat()
            extract = audit("export", played.lines, "--from", start)
            assert audit("verify", extract.stdout_bytes.splitlines()).exit_code == 0


def test_a_players_view_has_nobody_elses_meta(played):
    bets = [each for each in of(played, "player_settled") if each["table"] == "roma"]
    theirs = next(
        e for e in bets if "meta" in e and sum(b["round"] == e["round"] for b in bets) > 1
    )
    other = next(e for e in bets if e["round"] == theirs["round"] and e is not theirs)
    which = ("--table", "roma", "--round", theirs["round"], "--player")
    assert theirs["meta"]["ticket"] in audit("round", played.lines, *which, theirs["player"]).stdout
    assert (
        theirs["meta"]["ticket"] not in audit("round", played.lines, *which, other["player"]).stdout
    )
