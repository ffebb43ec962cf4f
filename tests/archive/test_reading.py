"""An archive gives the exports and the verdict that its file does, and reads only what it needs."""

import json
from datetime import timedelta
from random import Random

import pytest

from blackjack.audit import parallel
from blackjack.audit.checks import Checks
from blackjack.audit.verify import VerdictBuilder, verify
from blackjack.record.archive.reader import Archive
from blackjack.record.archive.selecting import lines_for
from blackjack.record.extract import Selection, extract
from blackjack.record.period import Period
from blackjack.reports.wagers import wager_rows
from tests.support.archives import archived, with_small_segments
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.tools import DATA

MODES = {"roma": "live", "solo": "single", "uno": "single"}
MIXED = play_record(modes=MODES, kind=ModernCrowd, rounds=12, step=timedelta(minutes=40)).lines
RECORDS = {
    "as played": MIXED,
    "table by table": sorted(MIXED, key=lambda line: json.loads(line)["table"]),
    "with closed and halted tables": (DATA / "golden-0.2.0.jsonl").read_bytes().splitlines(),
}


@pytest.mark.parametrize("name", RECORDS)
def test_any_selection_exports_as_it_does_from_the_file(tmp_path, monkeypatch, name):
    with_small_segments(monkeypatch)
    lines, chance = RECORDS[name], Random(1)
    archive, events = archived(lines, tmp_path), list(map(json.loads, lines))
    times = [0, *(event["time"] + shift for event in events for shift in (0, 1)), 2**50]
    for _ in range(12):
        start, end = (
            chance.choice([time] * 4 + [None]) for time in sorted(chance.sample(times, 2))
        )
        tables = frozenset(event["table"] for event in chance.sample(events, chance.randrange(3)))
        selection = Selection(tables, chance.choice(events).get("player"), Period(start, end))
        for export in (extract, lambda *given: wager_rows(*given, ())):
            expected = list(export(enumerate(lines, 1), selection))
            assert list(export(lines_for(archive, selection), selection)) == expected, selection


def test_a_day_or_a_table_reads_only_its_own_segments(tmp_path, monkeypatch):
    with_small_segments(monkeypatch)
    archive, read, runs_of = archived(RECORDS["table by table"], tmp_path), [], Archive.runs_of
    monkeypatch.setattr(Archive, "runs_of", lambda *given: read.append(given) or runs_of(*given))
    start = json.loads(MIXED[len(MIXED) // 2])["time"]
    for selection in (Selection(frozenset(["uno"])), Selection(period=Period(start, start + 1))):
        read.clear()
        assert list(extract(lines_for(archive, selection), selection))
        assert len(read) < archive.manifest.segment_count / 3


@pytest.mark.long
def test_several_processes_give_the_verdict_of_one(tmp_path, monkeypatch):
    with_small_segments(monkeypatch)
    monkeypatch.setattr(parallel, "SMALL_ARCHIVE_EVENTS", 0)
    forged = [*MIXED[:-1], MIXED[-1].replace(b'"commitment":"', b'"commitment":"0')]
    for number, lines in enumerate((MIXED, forged)):
        builder = VerdictBuilder()
        parallel.verify_archive(archived(lines, tmp_path / str(number)), builder, Checks(), 2)
        assert builder.verdict() == verify(lines)
        assert bool(builder.verdict().findings) == (lines is forged)
