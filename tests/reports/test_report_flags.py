"""Each flag of `audit report` is honoured or refused."""

import csv
import io
import json

import pytest

from blackjack.common.errors import CannotRun
from tests.reports.reporting import audit, audit_json, play_out
from tests.support.story import live_table

BOTH = ("--by-meta", "brand", "--by-meta", "channel")


@pytest.fixture(scope="module")
def lines():
    """Zoë bets under two brands on one day, and her last bet is still open."""
    table = live_table()
    table.bet({"1": 100}, "Zoë", meta={"brand": "red", "channel": "web"}).bet({"1": 400}, "q")
    play_out(table).bet({"1": 200}, "Zoë", meta={"brand": "=blue", "channel": "web"})
    return play_out(table).bet({"1": 800}, "Zoë", meta={"brand": "red", "channel": "app"}).lines


def test_the_csv_has_a_column_for_each_key_and_a_row_for_each_value(lines):
    rows = csv.DictReader(io.StringIO(audit("report", lines, "--csv", *BOTH).stdout))
    columns = ("player", "meta_brand", "meta_channel", "staked", "open_at_end")
    assert {tuple(row[name] for name in columns) for row in rows} == {
        ("Zoë", "red", "web", "1.00", "0.00"),
        ("Zoë", "'=blue", "web", "2.00", "0.00"),
        ("Zoë", "red", "app", "0.00", "8.00"),
        ("q", "", "", "4.00", "0.00"),
    }


def test_the_return_is_parted_by_each_key_in_turn(lines):
    (euros,) = audit_json("report", lines, *BOTH)["currencies"]
    assert {(part["key"], part["value"]): part["staked"] for part in euros["by_meta"]} == (
        {("brand", "red"): 100, ("brand", "=blue"): 200, ("brand", ""): 400}
        | {("channel", "web"): 300, ("channel", ""): 400}
    )
    assert euros["revenue"] == audit_json("report", lines)["currencies"][0]["revenue"]
    for form in ((), ("--html",)):
        printed = audit("report", lines, *BOTH, *form).stdout
        assert "By brand" in printed and "By channel" in printed


def test_a_csv_file_tells_a_spreadsheet_that_it_is_utf_8(lines, tmp_path):
    sheet, page = tmp_path / "revenue.csv", tmp_path / "report.html"
    done = audit("report", lines, "-o", sheet, "--html", page, "--json")
    assert sheet.read_bytes() == b"\xef\xbb\xbf" + audit("report", lines, "--csv").stdout_bytes
    assert "Zoë" in page.read_text(encoding="utf-8")
    assert json.loads(done.stdout)["verification"]["result"] == "pass"


def test_a_mistyped_table_leaves_the_old_file(lines, tmp_path):
    (sheet := tmp_path / "revenue.csv").write_text("old")
    with pytest.raises(CannotRun, match="no table T"):
        audit("report", lines, "--table", "T", "-o", sheet)
    assert sheet.read_text() == "old"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--large-win 5 --large-win 6", "two amounts for all currencies"),
        ("--json -o report.json", "give --csv too"),
        ("--csv -o both --html both", "the same file"),
    ],
)
def test_a_flag_that_would_have_no_effect_is_refused(lines, flags, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = audit("report", lines, *flags.split())
    assert (done.exit_code, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in done.stderr


@pytest.mark.parametrize("flag", ["--limit", "--large-win"])
def test_the_csv_alone_refuses_the_flags_of_lists(lines, flag):
    with pytest.raises(CannotRun, match=f"{flag} has no effect on the CSV"):
        audit("report", lines, "--csv", flag, 5)


def test_a_threshold_in_a_currency_that_nobody_played_is_pointed_out(lines):
    assert "names EUX" in audit("report", lines, "--large-win", "5EUX").stderr
