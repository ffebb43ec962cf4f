"""Sums fail by default when rounds may be missing from their period."""

import json

import pytest

from tests.reports.reporting import at, audit, audit_json, play_out
from tests.support.forger import saved
from tests.support.story import live_table

MARCH = ("--period", "2026-03")


def three_months():
    """One bet of 1.00 on the 10th of each month. Its round is void, so it is paid back."""
    table = live_table()
    for month in ("02", "03", "04"):
        at(table, f"2026-{month}-10T12:00Z").bet({"1": 100}, id=f"b{month}").void()
    return table


def exported(lines, *flags):
    return audit("export", lines, *flags).stdout_bytes.splitlines()


LINES = three_months().lines
WITHOUT_MARCH = exported(LINES, "--to", "2026-02-01") + exported(LINES, "--from", "2026-04-01")


@pytest.fixture(params=["report", "player", "reconcile"])
def add_up(request, tmp_path):
    def run(lines, *flags):
        if request.param == "reconcile":
            record = saved(tmp_path / "events.jsonl", lines)
            return audit("reconcile", [b"id,debit,credit", b"b03,1,1"], record, *flags)
        return audit(request.param, lines, *(["--player=p"] * (request.param == "player")), *flags)

    return run


@pytest.mark.parametrize("lines", [WITHOUT_MARCH, exported(LINES, "--from", "2026-04-01")])
def test_a_gap_in_the_period_fails(add_up, lines):
    done = add_up(lines, *MARCH)
    assert (done.exit_code, "Rounds may be missing" in done.stdout) == (1, True)
    assert json.loads(add_up(lines, *MARCH, "--json").stdout)["verification"]["gaps_in_period"] == 1
    verified = audit("verify", lines)
    assert (verified.exit_code, "PARTIAL" in verified.stdout) == (0, True)


def test_an_export_passes_for_its_own_period_and_not_for_all_time(add_up):
    march = exported(LINES, *MARCH)
    assert add_up(march, *MARCH).exit_code == 0
    assert add_up(march).exit_code == 1


def test_a_kept_head_does_not_excuse_the_missing_rounds(add_up, tmp_path):
    (tmp_path / "heads").write_text(audit("verify", LINES).stdout)
    april = exported(LINES, "--from", "2026-04-01")
    assert add_up(april, "--to", "2026-03", "--heads", tmp_path / "heads").exit_code == 1


def test_gaps_can_be_allowed_and_the_figures_then_say_so():
    done = audit("report", WITHOUT_MARCH, *MARCH, "--allow-gaps")
    assert (done.exit_code, "Extract only" in done.stdout) == (0, True)
    assert audit("report", WITHOUT_MARCH, "--allow-gaps", "--strict").exit_code == 2


def test_a_ledger_is_not_accused_of_an_id_that_may_be_in_a_gap(tmp_path):
    record = saved(tmp_path / "events.jsonl", WITHOUT_MARCH)
    done = audit("reconcile", [b"id,debit,credit", b"b03,1,2"], record, *MARCH, "--allow-gaps")
    assert (done.exit_code, "may be in one of its gaps" in done.stdout) == (2, True)


def test_a_gap_at_another_table_fails_a_tables_report_only_if_it_is_strict():
    other = at(live_table(), "2026-03-10T12:00Z").open(table="u")
    lines = WITHOUT_MARCH + [line for line in other.lines if b'"table":"u"' in line]
    assert audit("report", lines, *MARCH, "--table", "u").exit_code == 0
    assert audit("report", lines, *MARCH, "--table", "u", "--strict").exit_code == 1
    assert audit("report", lines, *MARCH, "--table", "t").exit_code == 1


def test_a_gap_before_the_period_fails_if_it_holds_bets_of_a_round_that_ends_in_it():
    table = at(live_table(), "2026-02-28T23:59:58Z").bet({"1": 100})
    cut = len(table.lines)
    table.bet({"1": 100}, player="q")
    play_out(at(table, "2026-03-01T00:00:01Z"))
    play_out(table.bet({"1": 100}))  # A record with no whole round would fail for that alone.
    verification = audit_json("report", table.lines[cut:], *MARCH)["verification"]
    assert (verification["result"], verification["gaps_in_period"]) == ("fail", 1)
    assert audit("report", table.lines[cut:], "--period", "2026-04").exit_code == 0


def test_csv_of_wagers_is_written_over_a_gap_only_if_gaps_are_allowed(tmp_path):
    done = audit("export", WITHOUT_MARCH, "-o", out := tmp_path / "wagers.csv")
    assert (done.exit_code, "--allow-gaps" in done.stderr, out.exists()) == (1, True, False)
    assert audit("export", WITHOUT_MARCH, "-o", out, "--allow-gaps").exit_code == 0
    assert [f'"b{month}"' in out.read_text() for month in ("02", "03", "04")] == [1, 0, 1]
    assert audit("export", exported(LINES, *MARCH), *MARCH, "--csv").exit_code == 0


def test_a_report_whose_record_fails_leaves_an_old_csv_as_it_was(tmp_path):
    (old := tmp_path / "old.csv").write_text("last month's")
    done = audit("report", WITHOUT_MARCH, *MARCH, "-o", old, "--html", page := tmp_path / "p.html")
    assert (done.exit_code, old.read_text()) == (1, "last month's")
    assert ("was not written" in done.stderr, "NOT VERIFIED" in page.read_text()) == (True, True)
