"""Frauds in which every command replays, and that the record shows all the same."""

import hashlib
import json

import pytest

from blackjack.audit import parallel
from blackjack.audit.checks import Checks
from blackjack.audit.reading import verify_record
from blackjack.audit.timing import CLOCK_ALLOWANCE_MS
from blackjack.audit.verdict import Head
from blackjack.audit.verify import verify
from blackjack.engine.inputs import Commitment
from blackjack.record.extract import Selection, extract
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.period import Period
from blackjack.serve.runtime.keys import Keyring
from tests.reports.reporting import audit
from tests.support.forger import GOLDEN, first, golden_events, rechained, saved
from tests.support.records import play_record
from tests.support.story import KEY, Story, live_table
from tests.support.tools import blackjack

PLAYED = play_record(2, rounds=8, mischief=0.2)
ENDS = sorted(event["time"] for event in PLAYED.events if event["type"] == "round_ended")
PERIOD = Period(ENDS[4] + 1, ENDS[9] + 1)


def judged(lines, heads=(), strict=False, period=None, jobs=1):
    remarks = []
    checks, batches = Checks(tuple(heads), strict), [list(enumerate(lines, 1))]
    verdict = verify_record(batches, checks, period=period, report=remarks.append, jobs=jobs)
    return verdict, [remark.kind for remark in remarks]


def faults(lines, *more, **options):
    return [finding.kind for finding in judged(lines, *more, **options)[0].findings]


def exported(heads=(), period=PERIOD):
    kept = [(head.table, head.seq) for head in heads]
    return list(extract(enumerate(PLAYED.lines, 1), Selection(period=period), kept))


def heads_before(time):
    pairs = zip(PLAYED.lines, PLAYED.events, strict=True)
    return verify(line for line, event in pairs if event["time"] < time).heads


def with_expiry(queued_early):
    table = live_table().bet({"1": 100})
    deadline = table.window["deadline"]
    events = table.expire().events
    first(events, "window_closed")["queued"] = deadline - queued_early
    return rechained(events)


def test_an_expiry_may_be_early_only_by_the_allowance_for_clocks():
    assert faults(with_expiry(CLOCK_ALLOWANCE_MS)) == []
    [finding] = verify(with_expiry(CLOCK_ALLOWANCE_MS + 1)).findings
    assert (finding.kind, finding.seq, finding.expected - finding.found) == ("time", 5, 1001)


@pytest.mark.parametrize(
    ("is_the_timers", "next_early", "due"),
    [
        (True, 0, ["time"]),
        (False, CLOCK_ALLOWANCE_MS, []),
        (False, CLOCK_ALLOWANCE_MS + 1, ["time"]),
    ],
)
def test_only_a_script_may_expire_early_and_only_if_the_table_waits(is_the_timers, next_early, due):
    table = live_table().bet({"1": 100})
    deadline = table.window["deadline"]
    table.expire(id=f"expire-{table.round_id}-1" if is_the_timers else "script")
    table.last[0]["queued"] = deadline - 9000
    table.show().last[0]["queued"] = deadline - next_early
    verdict = verify(rechained(table.events))
    assert ([each.kind for each in verdict.findings], verdict.counts.scripted) == (due, not due)


@pytest.mark.parametrize("is_round_over", [False, True], ids=["rejected", "stale"])
def test_a_bet_that_was_in_time_may_not_be_refused_as_late(is_round_over):
    table = live_table().bet({"1": 100})
    deadline, round_id = table.window["deadline"], table.round_id
    table.expire().last[0]["queued"] = deadline
    if is_round_over:
        table.void()
    table.bet({"1": 100}, "other", round_id=round_id)
    for early, due in ((CLOCK_ALLOWANCE_MS, []), (CLOCK_ALLOWANCE_MS + 1, ["time"])):
        table.last[0]["queued"] = deadline - early
        assert faults(rechained(table.events)) == due


def punctual():
    """A round with a late double, whose expiries came at their deadlines."""
    events = golden_events("roma")[:22]
    return [each | {"queued": each["time"]} if "queued" in each else each for each in events]


def test_an_answer_that_was_in_time_may_not_be_refused_as_late():
    events = punctual()
    first(events, "command_rejected", cause="r7")["queued"] -= 5000
    assert [(each.kind, each.seq) for each in verify(rechained(events)).findings] == [("time", 22)]


def test_a_bet_may_wait_on_its_own_topic_while_a_decision_expires():
    events = punctual()
    late = events[-1]
    late |= {"reason": "bets_closed", "queued": late["queued"] - 5000}
    late["command"] = first(events, "bet_placed")["command"] | {"id": "r7", "player": "zoe"}
    assert faults(rechained(events)) == []


def test_a_pipes_record_passes_with_a_note():
    verdict, remarks = judged(live_table().bet({"1": 100}).expire().void().lines)
    assert (verdict.result, remarks) == ("pass", ["untimed"])


class FewSeeds(Keyring):
    """Deals its rounds from these seeds in turn."""

    def __init__(self, *numbers):
        super().__init__(KEY)
        self.seeds = [bytes([number]) * 32 for number in numbers]

    def commitment_for(self, table, cause):
        round_id, _, key_id = super().commitment_for(table, cause)
        return Commitment(
            round_id, hashlib.sha256(self.seeds[table.rounds_opened]).hexdigest(), key_id
        )

    def seed(self, round_):
        return self.seeds[round_.number - 1]


def dealt_from(*numbers, name="t", later=0):
    table = Story("live", FewSeeds(*numbers), {})
    for _ in numbers[1:]:
        table.time += later
        table.bet({"1": 100}).void()
    renamed = json.loads(json.dumps(table.events).replace('"table": "t"', f'"table": "{name}"'))
    return rechained(renamed)


@pytest.mark.parametrize("seeds", [(1, 1, 2, 3), (1, 2, 3, 1, 4), (1, 2, 3, 1)], ids=str)
def test_a_seed_is_caught_whenever_it_comes_again(seeds):
    verdict = verify(dealt_from(*seeds))
    [finding] = verdict.findings
    assert (finding.kind, finding.round) == ("seed", seeds.index(1, 1) + 1)
    counts = verdict.counts
    assert (counts.faulty, counts.void + counts.open) == (1, len(seeds) - 1)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_seed_from_another_table_is_the_later_rounds_fault(monkeypatch, jobs):
    monkeypatch.setattr(parallel, "SMALL_RECORD_BYTES", 1000)
    lines = dealt_from(4, 2, 5, name="late", later=9000) + dealt_from(1, 2, 3, name="early")
    [finding] = judged(lines, jobs=jobs)[0].findings
    assert (finding.kind, finding.table, finding.round) == ("seed", "late", 2)
    assert "round 2 at table early" in finding.detail


def test_a_seed_that_an_extract_reveals_without_its_opening_counts_too():
    assert faults(dealt_from(1, 2, 1, 3)[2:]) == ["seed"]


@pytest.mark.parametrize("flags", [(), ("--player", "p"), ("--strict",)], ids=str)
def test_a_round_that_is_dealt_from_a_revealed_seed_is_not_verified(flags):
    done = audit("round", dealt_from(1, 2, 1, 3), "--round", 3, *flags)
    assert (done.exit_code, "VERIFIED" in done.stdout, "seed" in done.stdout) == (1, False, True)
    page = audit("round", dealt_from(1, 2, 1, 3), "--round", 3, "--html", *flags)
    assert (page.exit_code, '"standing": "faulty"' in page.stdout) == (1, True)


def test_the_round_that_first_had_a_seed_is_still_verified():
    assert audit("round", dealt_from(1, 2, 1, 3), "--round", 1).exit_code == 0


def test_a_rounds_seed_is_looked_for_at_every_table_and_in_any_order():
    lines = dealt_from(4, 2, 5, name="late", later=9000) + dealt_from(1, 2, 3, name="early")
    done = audit("round", lines, "--table", "late", "--round", 2)
    assert (done.exit_code, "round 2 at table early" in done.stdout) == (1, True)
    assert audit("round", lines, "--table", "early", "--round", 2).exit_code == 0


def test_a_round_that_cannot_be_fully_checked_exits_2():
    done = audit("round", dealt_from(1, 2), "--round", 2)
    assert (done.exit_code, "has no end in this record" in done.stdout) == (2, True)


def test_a_mirror_that_copied_aborted_events_is_told_its_setting():
    aborted, committed = (live_table().bet({"1": stake}).lines for stake in (100, 200))
    finding = verify(aborted + committed).findings[0]
    assert "SOURCE.consumer.isolation.level=read_committed" in finding.detail


def spliced():
    """Invented rounds, a gap, and the true record's end. Then the true record's head."""
    true, invented = (play_record(seed, {"t": "single"}, rounds=n) for seed, n in ((1, 9), (2, 3)))
    start = [event for event in true.events if event["type"] == "round_opened"][-2]["seq"]
    assert len(invented.lines) < start - 1
    mark = gap_marker_line("t", start, true.events[0])
    return [*invented.lines, mark, *true.lines[start - 1 :]], verify(true.lines).heads


def test_a_head_does_not_vouch_across_a_gap():
    lines, heads = spliced()
    assert verify(lines).result == "partial"
    verdict = verify(lines, heads)
    assert ([each.kind for each in verdict.findings], verdict.counts.heads_confirmed) == (
        ["head"],
        0,
    )


@pytest.mark.parametrize(
    "command",
    ["verify", "round", "player --player t-p0", pytest.param("report", marks=pytest.mark.long)],
)
def test_every_reader_fails_a_spliced_extract(tmp_path, command):
    lines, [head] = spliced()
    record = saved(tmp_path / "spliced.jsonl", lines)
    assert blackjack("audit", *command.split(), record, "--head", head).returncode == 1


def test_rounds_before_a_gap_pass_with_a_head_of_their_own():
    early = exported(period=Period(None, ENDS[1]))
    last = verify(PLAYED.lines).heads
    late, heads = exported(last, Period(ENDS[-3], None)), verify(early).heads + last
    assert verify(early + late).counts.extracts
    assert faults(early + late, heads) == []
    assert set(faults(early + late, heads, strict=True)) == {"extract"}


@pytest.mark.parametrize("when", [PERIOD.start, PERIOD.end], ids=["start", "end"])
def test_a_periods_export_passes_strictly_with_the_heads_of_either_end(when):
    verdict, _ = judged(exported(), heads_before(when), strict=True)
    assert (verdict.result, verdict.findings, verdict.counts.heads_confirmed) == ("partial", [], 2)


def test_an_export_reaches_the_heads_that_it_is_given():
    for heads in (heads_before(ENDS[0]), verify(PLAYED.lines).heads):
        assert "head" in faults(exported(), heads)
        assert faults(exported(heads), heads, strict=True) == []


def test_a_strict_report_needs_only_its_own_period_to_be_whole():
    assert faults(exported(), strict=True, period=PERIOD) == []
    assert set(faults(exported(), strict=True)) == {"extract"}
    shorter = exported(period=Period(ENDS[7], PERIOD.end))
    assert set(faults(shorter, heads_before(PERIOD.end), True, PERIOD)) == {"extract"}


def test_any_periods_export_is_whole_for_it_though_tables_close_and_reopen():
    events = golden_events()
    times = sorted({event["time"] for event in events if event["type"].startswith("table_")})
    lines = list(enumerate(GOLDEN.read_bytes().splitlines(), 1))
    for start in times:
        period = Period(start, start + 2000)
        verdict, _ = judged(list(extract(lines, Selection(period=period))), (), True, period)
        assert (verdict.findings, verdict.gaps_in_period) == ([], 0), start


def test_the_export_command_takes_heads(tmp_path):
    head = Head("roma", 97, verify(rechained(golden_events("roma"))).heads[0].hash)
    flags = ("--table", "roma", "--from", "2026-03-01T20:02", "--to", "2026-03-01T20:02:01")
    part = blackjack("audit", "export", GOLDEN, *flags, "--head", head).stdout
    done = blackjack("audit", "verify", "-", "--head", head, "--strict", stdin=part)
    assert (done.returncode, b"PARTIAL" in done.stdout) == (0, True)


def test_a_table_whose_time_is_ahead_of_the_brokers_is_held_to_the_windows_length():
    table = live_table().bet({"1": 100})
    table.last[0]["queued"] = opened = table.time - 600_000
    length = table.window["deadline"] - table.time
    table.expire()
    for waited, due in ((length, []), (length - CLOCK_ALLOWANCE_MS - 1, ["time"])):
        table.last[0]["queued"] = opened + waited
        assert faults(rechained(table.events)) == due
