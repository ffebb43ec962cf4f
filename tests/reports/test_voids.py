"""What a void took from the players, and whether voids were picked by their cards."""

import pytest

from blackjack.record.rounds import read_rounds
from blackjack.reports.returns.accounts import VoidLuck
from blackjack.reports.returns.gather import alarms_in
from blackjack.reports.returns.theory import VoidWorth, worth_of_void
from tests.reports.calibration import Interrupted, calibrate, report_on
from tests.reports.reporting import audit, audit_json
from tests.support.story import live_table, single_table


def worth(story):
    return worth_of_void(next(read_rounds(enumerate(story.void().lines)))).worth


def test_a_voided_blackjack_was_worth_three_to_two():
    story = single_table("Q T 9 A T").bet({"1": 2000, "2": 1000}).void(by="ops")
    report = audit_json("report", story.lines)
    (void,), summed = report["voids"]["listed"], report["currencies"][0]["void"]
    assert void["worth"] == summed["worth"] == 3000 + 756  # 20 against a 9 gains 0.756 stakes.
    assert (summed["dealt"], summed["judgement"], report["alarms"]) == (1, "too_few", 0)
    assert "called off play worth +37.56 EUR to the players" in audit("report", story.lines).stdout


def test_before_the_deal_a_void_spares_the_players_the_house_edge():
    assert worth(live_table().bet({"1": 100_000})) == pytest.approx(-612.1, abs=0.1)


def test_a_bust_is_worth_its_stake_to_the_house_and_a_double_counts_twice():
    story = single_table("T 6 T 9 6 5 T T 9").bet({"1": 1000, "2": 500, "3": 100})
    story.act("hit", "1").act("double", "2")
    assert worth(story) == pytest.approx(-1000 + 0.757 * (2 * 500 + 100), abs=3)


@pytest.mark.parametrize(
    ("cards", "move"), [("6 T T 6 5 T T", "double"), ("8 T T 6 8 T T", "split")]
)
def test_a_second_stake_counts_once_and_not_if_it_was_declined(cards, move):
    def asked():
        return live_table(cards).bet({"1": 1000}).bet({"1": 1000}, player="q").expire()

    each = worth(asked()) / 2
    assert each > 200
    assert worth(asked().act(move, "1")) == pytest.approx(2 * each)
    assert worth(asked().act("decline", "1")) == pytest.approx(1.5 * each)


def test_a_surrender_that_was_taken_is_worth_its_price():
    story = live_table("T T T 6 9 T T").bet({"1": 10_000}).bet({"1": 10_000}, player="q").expire()
    price = story.window["hands"]["1"]["price"]
    standing = price + 200  # Before the margin.
    assert worth(story.act("surrender", "1")) == pytest.approx(price + standing - 20_000, abs=25)


def test_insurance_is_worth_its_chance_of_a_ten():
    def asked():
        return single_table("T T A T T").bet({"1": 1000, "2": 1000})

    insured = worth(asked().act("insure", "1")) - worth(asked())
    assert insured == pytest.approx(500 * (3 * 92 / 307 - 1))


def test_a_round_with_no_bet_is_no_void():
    story = live_table().void().set_rules(min_stake=200).bet({"1": 200}, id="a").cancel("a").close()
    report = audit_json("report", story.lines)
    assert (report["voids"], report["empty_rounds"]) == ({"count": 0, "listed": []}, 3)
    assert report["currencies"] == []


def test_a_void_whose_rules_are_cut_off_is_not_given_a_worth():
    lines = live_table().bet({"1": 100}).void().lines[2:]
    report = audit_json("report", lines)
    assert report["voids"]["listed"][0]["worth"] is None
    assert report["currencies"][0]["void"]["unvalued"] == 1


class Cheated(Interrupted):
    """Up to 32 rounds are voided, each with a blackjack on the table."""

    bettors, voids = 1, 0

    def stakes(self, last_gain):
        return dict.fromkeys("123", self.random.choice((100, 500, 5000)))

    def is_voided(self, round_):
        is_picked = self.voids < 32 and any(hand.is_blackjack for hand in round_.hands.values())
        self.voids += is_picked
        return is_picked


@pytest.mark.long
def test_32_voids_on_good_cards_raise_the_alarm_that_the_return_does_not():
    report = report_on(Cheated, 2000, 1)
    (euros,) = report["currencies"]
    assert (euros["void"]["rounds"], euros["void"]["judgement"]) == (32, "alarm")
    assert (euros["total"]["judgement"], alarms_in(report)) == ("inside", 1)


@pytest.mark.long
def test_voids_that_are_blind_to_the_cards_are_inside():
    assert calibrate(Interrupted, records=20, rounds=200)["voids_inside"] >= 0.8


@pytest.mark.parametrize("side", [1, -1])
def test_one_large_void_does_not_hide_many_small_ones(side):
    voids = VoidLuck()
    for luck, staked in [(70 * side, 100)] * 40 + [(-2800 * side, 10_000)]:
        voids.add(VoidWorth(luck, luck), staked)
    assert (voids.summary(5)["worth"], voids.summary(5)["judgement"]) == (0, "alarm")
