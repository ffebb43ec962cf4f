import csv
import gzip
import io
import json
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from blackjack.record.extract import Selection, extract
from blackjack.record.period import Period, span_of
from blackjack.reports.cli.export import command
from blackjack.reports.spreadsheet import safe_cell
from tests.reports.reporting import forged
from tests.support.archives import archived, with_small_segments
from tests.support.forger import GOLDEN, golden_events, golden_lines, saved
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.tools import blackjack


def export(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False)


def extracted(lines, **selection):
    return list(extract(enumerate(lines, 1), Selection(**selection)))


def times_of(kind, events):
    return {event["round_id"]: event["time"] for event in events if event["type"] == kind}


def test_a_table_is_exported_byte_for_byte():
    done = blackjack("audit", "export", GOLDEN, "--table", "roma")
    assert done.stdout.splitlines() == golden_lines("roma")


@pytest.mark.parametrize("name", ["old.jsonl", "old.csv"])
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--table Roma", "has no table 'Roma'"),
        ("--table roma --table milan", "has no table 'milan'"),
        ("--player Anna", "of the player 'Anna'"),
        ("--player anna --table solo", "of the player 'anna' at those tables"),
        ("--period 2025-03", "in that period"),
    ],
)
def test_a_selection_of_nothing_is_refused_and_the_old_file_stays(tmp_path, name, flags, cause):
    archived(golden_lines(), archive := tmp_path / "archive")
    (old := tmp_path / name).write_text("last month's")
    for record in (GOLDEN, archive):
        with pytest.raises(CannotRun, match=cause):
            export(record, *flags.split(), "-o", old)
    assert (old.read_text(), set(tmp_path.iterdir())) == ("last month's", {old, archive})


def without_a_settlement(lines):
    place = next(n for n, line in enumerate(lines) if b'"type":"player_settled"' in line)
    return lines[:place] + lines[place + 1 :]


@pytest.mark.parametrize("forge", [forged, without_a_settlement])
def test_a_record_with_a_fault_gives_no_row_of_csv(tmp_path, forge):
    record = saved(tmp_path / "in.jsonl", forge(golden_lines()))
    (old := tmp_path / "old.csv").write_text("last month's")
    for flags in (["--csv"], ["-o", old]):
        done = export(record, *flags)
        assert (done.exit_code, done.stdout, "FAULT table" in done.stderr) == (1, "", True)
    assert old.read_text() == "last month's"


def test_json_lines_copy_a_fault_as_evidence_and_say_that_nothing_was_verified(tmp_path):
    done = export(saved(tmp_path / "in.jsonl", lines := forged(golden_lines())))
    assert (done.exit_code, done.stdout_bytes.splitlines()) == (0, lines)
    assert "copied, not verified" in done.stderr


def test_any_period_of_an_archive_gives_the_same_csv_as_the_file(tmp_path, monkeypatch):
    with_small_segments(monkeypatch)
    archived(golden_lines(), archive := tmp_path / "archive")
    ends = sorted({each["time"] for each in golden_events() if each["type"] == "player_settled"})
    for start, end in zip(ends, ends[2:], strict=False):
        period = ("--from", Period().iso(start), "--to", Period().iso(end))
        ours, true = (export(record, "--csv", *period) for record in (archive, GOLDEN))
        assert (ours.exit_code, ours.stdout, ours.stderr) == (0, true.stdout, "")


def test_a_compressed_file_is_csv_by_the_name_inside(tmp_path):
    export(GOLDEN, "-o", out := tmp_path / "out.csv.gz")
    assert gzip.decompress(out.read_bytes()).startswith(b"\xef\xbb\xbftime,table")


def test_any_period_verifies_in_full_and_holds_just_the_rounds_that_were_open_in_it():
    played = play_record(2, rounds=8, mischief=0.4, rules={"live": {"bet_ms": 2000}})
    for lines, events in ((played.lines, played.events), (golden_lines(), golden_events())):
        ends = sorted(event["time"] for event in events if event["type"] == "round_ended")
        for start, end in zip(ends, ends[3:], strict=False):
            part = extracted(lines, period=Period(start, end))
            verdict = verify(part)
            counts = verdict.counts
            assert (verdict.findings, counts.unreplayed, counts.presumed) == ([], 0, 0)
            opened = times_of("round_opened", events)
            due = {
                round_id
                for round_id, time in times_of("round_ended", events).items()
                if opened[round_id] < end and time >= start
            }
            assert times_of("round_ended", map(json.loads, part)).keys() == due
            assert counts.settled + counts.void + counts.seedless == len(due)


def test_a_players_rounds_verify_across_their_gaps_and_export_again():
    lines = extracted(golden_lines(), player="bruno")
    verdict = verify(lines)
    assert (verdict.result, verdict.counts.settled, verdict.counts.extracts) == ("partial", 2, 1)
    assert verify(extracted(lines, player="bruno")).counts == verdict.counts


def test_an_export_does_not_launder_a_gap():
    lines = golden_lines("napoli")
    opens = [n for n, event in enumerate(golden_events("napoli")) if "commitment" in event]
    holed = lines[: opens[1]] + lines[opens[2] :]
    assert verify(extracted(holed, player="napoli-p0")).result == "fail"


def test_csv_has_a_row_for_each_wager_in_the_zone_asked_for():
    flags = ("--player", "anna", "--period", "2026-03-01", "--time-zone", "Europe/Rome")
    done = blackjack("audit", "export", GOLDEN, "--format", "csv", *flags)
    [row] = csv.DictReader(io.StringIO(done.stdout.decode()))
    assert row["time"] == "2026-03-01T21:01:53.600+01:00"
    shown = [row[name] for name in ("cards", "outcome", "stake", "net", "payout_minor")]
    assert shown == ["3S 6C 7D", "win", "20.00", "20.00", "4000"]


def test_formulas_and_escapes_stay_text_in_csv(tmp_path):
    table = live_table().bet({"1": 100}, "=1+1\x1b[2J\n;@x", id="-2+3").void()
    out = tmp_path / "out.csv"
    blackjack("audit", "export", saved(tmp_path / "in.jsonl", table.lines), "-o", out)
    [row] = csv.DictReader(io.StringIO(out.read_text(encoding="utf-8-sig")))
    assert (row["player"], row["ref"]) == ("'=1+1\\x1b[2J\\n;@x", "'-2+3")
    assert (safe_cell(" @x"), safe_cell(-5), safe_cell("a=b")) == ("' @x", -5, "a=b")


def test_the_record_is_never_written_over_and_a_failed_export_leaves_no_file(tmp_path):
    record = saved(tmp_path / "in.jsonl", [*golden_lines("solo"), b"junk"])
    before = record.read_bytes()
    for target, cause in ((record, b"is an input"), (tmp_path / "out.jsonl", b"Line 48")):
        done = blackjack("audit", "export", record, "-o", target)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert (list(tmp_path.iterdir()), record.read_bytes()) == ([record], before)


def test_a_day_is_as_long_as_its_zone_makes_it():
    start, end = span_of("2026-03-29", ZoneInfo("Europe/Rome"))
    assert (start, end - start) == (1_774_738_800_000, 23 * 3_600_000)


@pytest.mark.parametrize("text", ["01/02/2026", "2026-13", "2026-02-30", "9999-12", "20260301"])
def test_a_date_that_is_unclear_or_impossible_is_refused(text):
    with pytest.raises(ValueError):
        span_of(text, ZoneInfo("UTC"))


def test_an_export_over_a_private_file_stays_private(tmp_path):
    (out := tmp_path / "out.jsonl").touch(mode=0o600)
    assert blackjack("audit", "export", "golden-v1.jsonl", "--output", out).returncode == 0
    assert (out.stat().st_mode & 0o777, out.stat().st_size > 0) == (0o600, True)


def test_an_export_fails_and_names_a_head_that_the_record_does_not_hold(tmp_path):
    [head] = verify(golden_lines("napoli")).heads
    (old := tmp_path / "old.jsonl").write_text("last month's")
    for lines, kept in (
        (golden_lines("roma"), head),
        (golden_lines("napoli")[:50], head),
        (golden_lines(), head._replace(hash="0" * 64)),
    ):
        done = export(saved(tmp_path / "in.jsonl", lines), "--head", kept, "-o", old)
        assert (done.exit_code, f"the head {kept}" in done.stderr) == (1, True)
    assert old.read_text() == "last month's"
    assert export(GOLDEN, "--head", head, "--period", "2026-03").exit_code == 0
    assert export(GOLDEN, "--head", head, "--table", "roma").exit_code == 0


def test_a_players_csv_from_an_archive_has_no_gap(tmp_path, monkeypatch):
    with_small_segments(monkeypatch)
    archived(golden_lines(), archive := tmp_path / "archive")
    for flags in (["--player", "bruno"], ["--table", "roma"]):
        ours, true = (export(record, "--csv", *flags) for record in (archive, GOLDEN))
        assert (ours.exit_code, ours.stdout) == (0, true.stdout)
