"""The view, against the engine's own state."""

import json

import pytest

from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.tables import Tables
from blackjack_contracts import parse_event
from blackjack_contracts.client import RoundView, TableView
from tests.support.records import play_record
from tests.support.story import KEY, single_table


def fold(lines):
    view = TableView.starting_at(parse_event(lines[0]))
    for line in lines[1:]:
        view.apply(parse_event(line))
    return view


def assert_same(view, table):
    assert (view.status, view.seq) == (table.status, table.seq)
    assert (view.round is None) == (table.round is None)
    if (seen := view.round) and (true := table.round):
        assert list(seen.hands) == sorted(true.hands)
        for shown in (seen.dealer, *seen.hands.values()):
            hand = true.hands.get(shown.name, true.dealer)
            for name in ("cards", "total", "soft", "is_blackjack"):
                assert getattr(shown, name) == getattr(hand, name)
        assert (seen.window and seen.window.window) == (true.window and true.window.number)
        assert seen.answered == set(true.window.answers if true.window else ())
        assert {
            player: [tuple(wager.model_dump().values()) for wager in wagers]
            for player, wagers in seen.wagers.items()
        } == {player: true.wagers_of(bettor) for player, bettor in true.bettors.items()}


@pytest.mark.parametrize("mode", ["live", "single"])
def test_the_view_equals_the_table_after_every_command(mode):
    lines = play_record(7, {"t": mode}, rounds=150, silence=0.1, mischief=0.1).lines
    assert any(b'"move":"split"' in line for line in lines)
    tables, view = Tables(Keyring(KEY)), fold(lines[:1])
    tables.absorb(lines[0])
    for line in lines[1:]:
        tables.absorb(line)
        view.apply(event := parse_event(line))
        if event.end:
            assert_same(view, tables.by_id["t"])


def test_a_view_can_begin_in_mid_round():
    story = single_table("8 T 6 8 T 3 2").bet({"1": 500, "2": 500}).act("split", "1")
    joined_at = len(story.lines)
    story.show(player="p").act("stand", "1a")
    assert_same(fold(story.lines[joined_at:]), story.state)


def test_an_event_of_a_later_version_changes_only_the_seq():
    story = single_table()
    view = fold(story.lines)
    view.apply(parse_event(json.dumps(story.events[1] | {"type": "tip_given", "seq": 3})))
    assert (view.seq, view.round) == (3, fold(story.lines).round)


def test_a_closing_table_is_still_closing_when_its_halt_ends():
    story = single_table("T T 7 T T").bet({"1": 500, "2": 500}).close()
    view, statuses = fold(story.lines), []
    for kind in ("table_halted", "table_resumed"):
        view.apply(parse_event(json.dumps(story.events[-1] | {"type": kind})))
        statuses.append(view.status)
    assert statuses == ["halted", "closing"]


def test_a_view_that_begins_at_a_closing_and_halted_table_is_closing_after_the_resume():
    story = single_table("T T 7 T T").bet({"1": 500, "2": 500}).close()
    story.state.halted = True
    joined_at = len(story.lines)
    story.show().open()
    assert [fold(story.lines[joined_at:end]).status for end in (-1, None)] == ["halted", "closing"]


def test_a_round_that_lacks_its_first_cards_still_has_the_dealt_totals():
    story = single_table("A T 6 2 T 3").bet({"1": 500, "2": 500}).act("hit", "1")
    round_ = RoundView(1, story.round_id, "")
    for event in story.last:
        round_.apply(parse_event(json.dumps(event)))
    hand = round_.hand("1")
    assert (hand.cards, hand.total, hand.soft) == (["3S"], 16, True)
