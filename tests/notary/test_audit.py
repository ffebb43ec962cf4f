"""Holding a record against the log."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import pytest

from blackjack.audit import parallel
from blackjack.audit.checks import Checks
from blackjack.audit.log_check.check import LogCheck
from blackjack.audit.reading import verify_record
from blackjack.common.errors import CannotRun
from blackjack.notary.key import SigningKey
from blackjack.record.extract import Selection, extract
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.period import Period, time_of
from blackjack_contracts.receipts.notes import VerifierKey
from tests.notary.signing import KEY, Signed, command_ends, log_of, made_up, signed
from tests.support.forger import canonical, rechained, saved
from tests.support.records import play_record
from tests.support.s3 import BUCKET, s3_server
from tests.support.story import single_table
from tests.support.tools import DATA, blackjack

MODES = {"roma": "live", "nice": "live"}  # They keep pace with each other.
LINES = play_record(modes=MODES, rounds=12).lines
EVENTS = [json.loads(line) for line in LINES]
ENDS = command_ends(LINES)
EARLIER = LINES[: ENDS[len(ENDS) // 2]]
TIMES = [each["time"] for each in EVENTS if each["type"] == "round_ended"]
MIDDLE = Period(TIMES[5], TIMES[18])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return signed(tmp_path_factory.mktemp("signed"), LINES)


@pytest.fixture
def audit(tmp_path, site):
    numbers = count()

    def run(lines, log=site.log, *, older=None, key=KEY, period=None, jobs=1, **more):
        listing = tmp_path / f"listing-{next(numbers)}"
        log_check = LogCheck(str(log), VerifierKey.parse(key), listing, **more)
        log_check.read(older and str(older))
        checks = Checks(log_check=log_check)
        return verify_record([list(enumerate(lines, 1))], checks, period=period, jobs=jobs)

    return run


def faults(verdict):
    return sorted((each.kind, each.table) for each in verdict.findings)


def exported(lines=LINES, **selection):
    return list(extract(enumerate(lines, 1), Selection(**selection)))


def of_table(table, lines=LINES):
    return [line for line in lines if json.loads(line)["table"] == table]


def test_the_signed_record_passes_with_every_round_confirmed(audit, modern):
    verdict, ended = audit(modern.lines, modern.log), b"".join(modern.lines).count(b"round_ended")
    assert verdict.result == "pass"
    assert verdict.signed_log.endswith(f": {ended} rounds confirmed")


def test_lines_that_a_sink_repeated_or_respaced_pass(audit):
    assert audit([json.dumps(each).encode() for each in EVENTS[:50] + EVENTS[20:]]).result == "pass"


def test_another_history_that_verifies_by_itself_is_a_finding(audit):
    other = play_record(2, MODES, rounds=14).lines
    assert faults(audit(of_table("roma") + of_table("nice", other))) == [("rewritten", "nice")]


def test_a_dropped_table_is_a_finding_unless_the_export_says_so(audit):
    assert faults(audit(of_table("roma"))) == [("missing", "nice")]
    assert audit(of_table("roma"), scope="tables").result == "partial"
    assert faults(audit(of_table("roma", EARLIER), scope="tables")) == [("missing", "roma")]


def test_a_tail_cut_by_even_one_inert_command_is_a_finding(audit, tmp_path):
    lines = (DATA / "golden-v1.jsonl").read_bytes().splitlines()
    shown = next(n for n, line in enumerate(lines) if b'"table_shown"' in line)
    log = signed(tmp_path, lines[: shown + 1]).log
    assert [kind for kind, _ in faults(audit(lines[:shown], log))] == ["missing"]


def test_an_older_export_passes_as_of_the_time_that_its_finding_names(audit):
    findings = audit(EARLIER).findings
    assert [each.kind for each in findings] == ["missing", "missing"]
    as_of = min(time_of(each.detail.partition("--as-of ")[2].rstrip(")")) for each in findings)
    assert audit(EARLIER, as_of=as_of).result == "partial"
    assert audit(EARLIER, as_of=as_of + 1).result == "fail"


def test_a_record_that_is_newer_than_the_log_passes(audit, modern, tmp_path):
    earlier = modern.lines[: command_ends(modern.lines)[600]]
    verdict = audit(modern.lines, signed(tmp_path, earlier).log)
    assert verdict.result == "pass"
    assert "not signed, since 2026-03-01" in verdict.signed_log


def test_a_round_that_the_log_passes_over_is_a_finding(audit, site, tmp_path):
    entries = site.entries()
    table = json.loads(entries.pop(3))["table"]
    assert faults(audit(LINES, log_of(tmp_path, entries)[0].log)) == [("unsigned", table)]


@pytest.mark.parametrize(("minutes", "found"), [(9, []), (11, [("unsigned", "t")])])
def test_a_table_that_trails_the_log_by_ten_minutes_is_a_finding(audit, tmp_path, minutes, found):
    events = [
        each | {"queued": each["time"]} if "command" in each else each
        for each in single_table().void().events
    ]
    newest = json.loads(made_up(1, 2, "other")[0]) | {"time": events[-1]["time"] + minutes * 60_000}
    log = log_of(tmp_path, [canonical(newest)])[0].log
    assert faults(audit(rechained(events), log, scope="tables")) == found


@pytest.mark.parametrize("change", [{"decks": 5}, {"slips_root": "A" * 43 + "="}, {"cards": []}])
def test_an_entry_that_the_events_do_not_give_is_a_finding_even_beside_the_true_one(
    audit, site, tmp_path, change
):
    false = json.loads(site.entries()[3]) | change
    log = log_of(tmp_path, [*site.entries(), canonical(false)])[0].log
    assert faults(audit(LINES, log)) == [("entry", false["table"])]


def test_every_honest_export_of_a_period_passes(audit, modern):
    times = sorted({json.loads(line)["time"] for line in modern.lines if b"round_ended" in line})
    for start, end in ((1, 9), (30, 31), (40, 90), (100, -1)):
        period = Period(times[start], times[end])
        lines = exported(modern.lines, period=period)
        for stated in (None, period):
            verdict = audit(lines, modern.log, period=stated)
            assert (verdict.result, verdict.findings) == ("partial", [])


def test_an_extract_gives_the_whole_entry_and_not_only_its_head(audit, site, tmp_path):
    entries = [canonical(json.loads(entry) | {"decks": 5}) for entry in site.entries()]
    lines = exported(period=MIDDLE)
    verdict = audit(lines, log_of(tmp_path, entries)[0].log)
    assert verdict.counts.findings >= b"".join(lines).count(b"round_ended") > 10


@pytest.mark.parametrize("stated", [None, MIDDLE])
@pytest.mark.parametrize("hidden", ["a round", "the last rounds", "the table"])
def test_what_is_missing_from_an_extracts_period_is_a_finding(audit, hidden, stated):
    lines = exported(period=MIDDLE)
    mark, *own = of_table("roma", lines)
    opened = [n for n, line in enumerate(own) if b'"round_opened"' in line]
    resumed = gap_marker_line("roma", json.loads(own[opened[2]])["seq"], json.loads(mark))
    kept = {
        "a round": [mark, *own[: opened[1] + 1], resumed, *own[opened[2] :]],
        "the last rounds": [mark, *own[: opened[1] + 1]],
        "the table": [],
    }
    verdict = audit(kept[hidden] + of_table("nice", lines), period=stated)
    assert faults(verdict) == [("missing", "roma")]


def test_a_players_export_passes_for_its_own_rounds(audit, modern):
    lines = exported(modern.lines, player="stranger")
    assert audit(lines, modern.log).result == "fail"
    assert audit(lines, modern.log, scope="rounds").result == "partial"


def test_the_log_must_extend_a_kept_checkpoint(audit, site, tmp_path):
    grown = signed(tmp_path, EARLIER)
    old, old_log = shutil.copy(grown.checkpoint, tmp_path / "old"), tmp_path / "old-log"
    shutil.copytree(grown.log, old_log)
    assert audit(LINES, grown.sign(LINES).log, older=old).result == "pass"
    assert faults(audit(LINES, site.log, older=old)) == [("log", None)]
    assert faults(audit(LINES, old_log, older=grown.checkpoint)) == [("log", None)]


def test_a_changed_or_missing_file_of_the_log_or_another_key_is_a_finding(audit, site, tmp_path):
    log = shutil.copytree(site.log, tmp_path / "log")
    for path in (log / "checkpoint", *log.glob("tile/*/*/*")):
        true = path.read_bytes()
        for false in (true[:25] + bytes([true[25] ^ 1]) + true[26:], true[:-9], b""):
            path.write_bytes(false)
            if path.name == "checkpoint" and len(false) < len(true):
                with pytest.raises(CannotRun, match="Can't read checkpoint"):
                    audit(LINES, log)
            else:
                assert faults(audit(LINES, log)) == [("log", None)]
        path.write_bytes(true)
    path.unlink()
    assert "it lacks tile/" in audit(LINES, log).findings[0].detail
    other = str(SigningKey("casino.example/log", bytes(32)).verifier)
    assert faults(audit(LINES, key=other)) == [("log", None)]


def test_no_log_or_one_of_a_later_release_can_not_be_audited(audit, tmp_path):
    with pytest.raises(CannotRun, match="it has no checkpoint"):
        audit(LINES, tmp_path)
    with (later := Signed(tmp_path)).notary() as notary:
        notary.folder.add([made_up(0, 1)[0].replace(b'"v":1', b'"v":3')])
        notary.folder.publish([])
    with pytest.raises(CannotRun, match="upgrade blackjack"):
        audit(LINES, later.log)


@pytest.mark.long
def test_malformed_events_are_findings_and_no_crash(audit):
    for index, event in enumerate(EVENTS[:45]):
        for odd in (None, []):
            broken = {k: v if k in ("table", "seq", "type", "v") else odd for k, v in event.items()}
            lines = [*LINES[:index], canonical(broken), *LINES[index + 1 : 60]]
            assert audit(lines, scope="rounds").result == "fail"


@pytest.mark.long
def test_tables_that_are_shared_out_give_the_same_verdict(audit, modern, monkeypatch):
    monkeypatch.setattr(parallel, "SMALL_RECORD_BYTES", 0)
    cut = modern.lines[: command_ends(modern.lines)[-200]]
    for lines in (modern.lines, cut):
        one, two = (audit(lines, modern.log, jobs=jobs) for jobs in (1, 2))
        assert (faults(two), two.signed_log) == (faults(one), one.signed_log)
        assert two.passed == (lines is not cut)


def test_the_log_is_read_from_a_web_server(audit, site):
    handler = partial(SimpleHTTPRequestHandler, directory=site.folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/log/"
            assert audit(LINES, url, older=url + "checkpoint").result == "pass"
        finally:
            server.shutdown()


@pytest.mark.long
def test_the_log_is_read_from_a_bucket(site, tmp_path):
    with s3_server(tmp_path) as variables:
        url, record = f"s3://{BUCKET}/log", saved(tmp_path / "record", LINES)
        upload = f"import s3fs; s3fs.S3FileSystem().put({str(site.log)!r}, {url!r}, True)"
        subprocess.run([sys.executable, "-c", upload], env=os.environ | variables, check=True)
        done = blackjack("audit", "verify", record, "--log", url, "--log-key", KEY, **variables)
    assert (done.returncode, b": 24 rounds confirmed" in done.stdout) == (0, True)


@pytest.mark.long
@pytest.mark.parametrize(
    "command", ["verify", "round --table roma --round 1", "player --player roma-p0", "report"]
)
def test_each_command_holds_the_record_against_the_log(site, tmp_path, command):
    def status(lines, *more):
        record = saved(tmp_path / "record", lines)
        return blackjack("audit", *command.split(), record, *site.flags, *more).returncode

    assert (status(LINES), status(EARLIER)) == (0, 1)
    assert status(EARLIER, "--as-of", "2026-03-01T12:00:30") == 0
