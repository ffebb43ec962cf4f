"""The Money rule, on true events."""

import json

import pytest

from blackjack.serve.runtime.intake import Refusal
from blackjack_contracts import parse_command, parse_event
from blackjack_contracts.money import Gap, Release, check_sequence, ids_named_by, release
from tests.support.story import live_table, single_table

BOXES = {"1": 1000, "2": 500}


def last_sent(story, **changes):
    return parse_command(json.dumps(story.sent | changes))


def first_release(held, story, since=0):
    """As a wallet would find it: only through the ids that a message names, or a round's end."""
    for event in map(parse_event, story.lines[since:]):
        may_release = held.id in ids_named_by(event) or event.type == "round_ended"
        if found := release(held, event):
            assert may_release
            return found
    return None


def letter(reason, command):
    return Refusal(reason, "A sentence.").dead_letter(command.to_json())


def test_a_settlement_pays_all_the_lines_of_the_id_and_no_others():
    story = single_table("A 6 7 K 5 T T").bet(BOXES)
    bet = last_sent(story)
    double = last_sent(story.act("double", "2"))
    assert first_release(bet, story) == Release(2500 + 1000, "settled")
    assert first_release(double, story) == Release(1000, "settled")


def test_a_loss_is_a_release_of_nothing():
    story = single_table("T T T 7 7 T").bet(BOXES)
    bet = last_sent(story)
    assert first_release(bet, story) is None
    assert first_release(bet, story.act("stand", "1").act("stand", "2")) == Release(0, "settled")


def test_a_void_pays_the_stake():
    story = live_table().bet(BOXES)
    assert first_release(last_sent(story), story.void()) == Release(1500, "settled")


def test_a_cancelled_bet_comes_back():
    story = live_table().bet(BOXES)
    bet = last_sent(story)
    assert first_release(bet, story.cancel(bet.id)) == Release(1500, "cancelled")


def test_a_rejected_bet_comes_back():
    story = live_table().bet({"1": 5})
    assert first_release(last_sent(story), story) == Release(5, "rejected")


def test_a_bet_that_never_arrived_comes_back_when_its_round_ends():
    story = live_table().bet(BOXES)
    lost = last_sent(story, id="lost")
    assert first_release(lost, story) is None
    assert first_release(lost, story.void()) == Release(1500, "round_ended")


@pytest.mark.parametrize("ending", ["void", "close"])
def test_money_taken_after_its_round_ended_comes_back_with_the_stale_answer(ending):
    story = live_table()
    over = story.round_id
    already_read = len(getattr(story, ending)().lines)
    story.bet(BOXES, round_id=over)
    assert first_release(last_sent(story), story, already_read) == Release(1500, "stale")


def test_money_for_a_round_that_never_was_comes_back():
    story = live_table().bet(BOXES, round_id="made-up")
    assert first_release(last_sent(story), story) == Release(1500, "stale")


def test_a_stale_answer_in_the_commands_own_round_releases_nothing():
    story = live_table().bet(BOXES, player="other")
    while story.bet({"1": 5}).answer != "command_stale":
        pass
    assert first_release(last_sent(story), story) is None


def test_a_repeat_releases_nothing():
    story = live_table().bet(BOXES)
    assert story.send(story.sent).answer == "command_repeated"
    assert first_release(last_sent(story), story) is None


def test_what_befell_the_same_id_in_an_earlier_round_releases_nothing():
    story = live_table().bet({"1": 5}, id="x").bet(BOXES, id="x", round_id="made-up").void()
    assert story.bet(BOXES, id="x").answer == "bet_placed"
    assert first_release(last_sent(story), story) is None


def test_another_players_win_under_the_same_id_is_not_paid_twice():
    story = single_table("A A 7 K K T").bet(BOXES)
    assert first_release(last_sent(story, player="other"), story) == Release(1500, "round_ended")


def test_another_tables_events_release_nothing():
    story = live_table().bet({"1": 5})
    assert first_release(last_sent(story, table="other"), story.void()) is None


@pytest.mark.parametrize("client_seed", ["short", "\x01" * 128])
def test_a_bet_at_no_table_comes_back_with_its_dead_letter(client_seed):
    bet = last_sent(live_table().bet(BOXES), client_seed=client_seed, player="\x01" * 128)
    buried = letter("unknown_table", bet)
    assert ids_named_by(buried) == [bet.id]
    assert release(bet, buried) == Release(1500, "dead_letter")


@pytest.mark.parametrize(
    ("reason", "changes"),
    [
        ("wrong_topic", {}),
        ("invalid_command", {}),
        ("too_large", {}),
        ("a_later_versions_reason", {}),
        ("unknown_table", {"table": "misspelt"}),
        ("unknown_table", {"round_id": "before-the-table-opened"}),
    ],
)
def test_the_dead_letter_of_a_stray_copy_releases_nothing(reason, changes):
    story = live_table().bet(BOXES)
    assert release(last_sent(story), letter(reason, last_sent(story, **changes))) is None


@pytest.mark.parametrize("last_seq", [0, 2, 3])
def test_only_the_next_seq_may_follow(last_seq):
    second = parse_event(live_table().lines[1])
    check_sequence(1, second)
    with pytest.raises(Gap, match=f"seq 2 came after seq {last_seq}"):
        check_sequence(last_seq, second)
