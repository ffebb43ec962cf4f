"""The audit of pacing, of a silent player's moves, and of the edition of the defaults."""

import pytest

from blackjack.audit.verify import verify
from blackjack.record.extract import Selection, extract
from blackjack.record.period import Period
from tests.support.forger import first, rechained
from tests.support.modern_crowd import PacedCrowd
from tests.support.records import play_record
from tests.support.story import live_table, single_table

TWO_BOXES = {"1": 1000, "2": 1000}


def faults(events):
    verdict = verify(rechained(events, renumber=True))
    assert verdict.result == ("fail" if verdict.findings else "pass")
    return [(each.kind, each.expected, each.found) for each in verdict.findings]


def paced():
    """Its second round has a bet that is a millisecond too soon, and then one in time."""
    table = single_table(min_round_ms=5000)
    table.queued = 1_000_000
    table.bet(TWO_BOXES).void().queued = 1_004_999
    table.bet(TWO_BOXES, id="early").queued = 1_005_000
    assert faults(table.bet(TWO_BOXES, id="in time").void().events) == []
    return table.events


def test_a_bet_may_not_be_accepted_before_not_before():
    events = paced()
    first(events, "bet_placed", bet="in time")["queued"] -= 1
    assert faults(events) == [("event", "command_rejected (too_soon)", "bet_placed (player p)")]


def test_a_bet_that_was_in_time_may_not_be_refused_as_too_soon():
    events = paced()
    first(events, "command_rejected")["queued"] += 1
    assert faults(events) == [("event", "bet_placed (player p)", "command_rejected (too_soon)")]


@pytest.mark.parametrize("forged", [{"not_before": 1_009_999}, {}], ids=["earlier", "dropped"])
def test_a_wrong_not_before_fails(forged):
    events = paced()
    assert events[-1].pop("not_before") == 1_010_000
    events[-1] |= forged
    assert faults(events) == [("fact", 1_010_000, forged.get("not_before"))]


def test_a_hand_may_not_be_stood_where_the_chart_hits():
    standing, by_the_chart = (
        single_table("2 6 7 3 5" + " T" * 9, on_silence=each).bet(TWO_BOXES).expire()
        for each in ("stand", "chart")
    )
    dealt = [event for event in by_the_chart.events if event["cause"] != "c3"]
    named = {"round_id": dealt[-1]["round_id"]}
    standing.last[0]["command"] |= named
    forged = dealt + [event | named for event in standing.last]
    assert faults(forged)[0] == ("fact", "hit", "stand")


def test_a_silent_move_may_not_be_given_as_the_players():
    table = single_table().bet(TWO_BOXES)
    while not table.of("round_ended"):
        table.expire()
    first(table.events, "hand_moved", by="expiry")["by"] = "player"
    assert faults(table.events) == [("fact", "expiry", "player")]


OPENINGS = {
    "new table": lambda edition: single_table(defaults=edition),
    "reopening": lambda edition: live_table(max_stake=2000, defaults=edition).close().open(),
}


@pytest.mark.parametrize("opening", OPENINGS)
def test_an_answer_under_the_new_defaults_may_not_drop_their_edition(opening):
    table = OPENINGS[opening](2)
    assert faults(table.events) == []
    del table.last[0]["defaults"]
    assert faults(table.events)


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("claimed", [2, 1, 0, True, "2", None], ids=repr)
def test_an_answer_under_the_old_defaults_passes_only_if_it_names_no_edition(opening, claimed):
    table = OPENINGS[opening](1)
    assert faults(table.events) == []
    table.last[0]["defaults"] = claimed
    assert faults(table.events)


def test_an_edition_may_not_stand_where_it_changes_nothing():
    table = live_table().bet({"1": 100})
    table.last[0]["defaults"] = 2
    assert faults(table.events) == [("fact", None, 2)]


@pytest.mark.parametrize("edition", [1, 2])
def test_a_record_and_each_extract_of_it_replay_in_full(edition):
    played = play_record(
        5, rounds=25, silence=0.2, mischief=0.3, kind=PacedCrowd, hasty=True, defaults=edition
    )
    assert verify(played.lines).result == "pass"
    starts = [each for each in played.events if "not_before" in each or "mode" in each]
    assert len(starts) > 15
    for start in starts:
        period = Period(start["time"], start["time"] + 20_000)
        verdict = verify(extract(enumerate(played.lines, 1), Selection(period=period)))
        assert (verdict.findings, verdict.counts.unreplayed) == ([], 0), start


@pytest.mark.parametrize("edition", [1, 2])
def test_the_default_rules_of_each_edition_are_known_by_their_hash(edition):
    lines = single_table(defaults=edition).void().bet(TWO_BOXES).void().lines
    verdict = verify(lines[2:])
    assert (verdict.result, verdict.counts.void) == ("partial", 1)
