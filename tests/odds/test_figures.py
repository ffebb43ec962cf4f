"""The exact figures, against the rule sheet's and against slow, plain arithmetic."""

import csv
from fractions import Fraction
from functools import cache
from math import floor

import pytest

from blackjack.engine.config import default_prices
from blackjack.engine.standing_returns import STANDING_RETURNS
from blackjack.odds.dealer import ENDS, dealer_ends, dealer_showing
from blackjack.odds.figures import figures, house_edge
from blackjack.odds.hands import Holding, facts_of, play_against
from blackjack.odds.surrender import standing_returns
from blackjack_contracts.game.cards import VALUE
from tests.support.story import live_table
from tests.support.tools import DATA

pytestmark = pytest.mark.long


def shoe_without(decks, cards):
    return tuple(decks * (16 if value == 10 else 4) - cards.count(value) for value in range(1, 11))


@cache
def dealt_out(shoe, hard, has_ace, cards):
    """The dealer's ends in fractions, one card at a time."""
    total = hard + 10 if has_ace and hard <= 11 else hard
    if total >= 17:
        return {
            "bust" if total > 21 else "blackjack" if (total, cards) == (21, 2) else str(total): 1
        }
    ends = dict.fromkeys(ENDS, 0)
    for index, copies in enumerate(shoe):
        if copies:
            rest = (*shoe[:index], copies - 1, *shoe[index + 1 :])
            after = dealt_out(rest, hard + index + 1, has_ace or index == 0, cards + 1)
            for end, chance in after.items():
                ends[end] += Fraction(copies, sum(shoe)) * chance
    return ends


@pytest.mark.parametrize(
    ("decks", "up", "gone"),
    [(6, 10, ()), (4, 1, (1, 1, 10)), (8, 6, (2, 3, 3, 9)), (4, 2, (1,) * 16), (5, 5, (5, 5, 5))],
)
def test_the_dealers_ends_are_those_of_dealing_every_card(decks, up, gone):
    plain = dealt_out(shoe_without(decks, (up, *gone)), up, up == 1, 1)
    assert list(dealer_showing(decks, up).ends(gone)) == pytest.approx(
        [float(plain[end]) for end in ENDS], abs=1e-13
    )


def test_the_dealer_ends_as_the_rule_sheet_says():
    assert [round(chance, 6) for chance in dealer_ends(6).values()] == [
        0.145245, 0.139258, 0.133685, 0.179527, 0.072874, 0.047489, 0.281921,
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("mode", "decks", "percent"), [("live", 6, 0.6121), ("live", 8, 0.6359), ("single", 6, 0.5761)]
)
def test_the_house_edge_is_the_rule_sheets(mode, decks, percent):
    assert round(100 * house_edge(mode, decks), 4) == percent


def test_results_spread_as_the_rule_sheet_says():
    live = figures("live", 6)
    assert (round(live.deviation(1), 2), round(live.deviation(3), 2)) == (1.09, 2.49)


def test_best_play_goes_by_the_cards_and_not_only_their_total():
    against_ten = play_against("single", 6, 10)
    assert against_ten.move(Holding((6, 10))) == "hit"
    assert against_ten.move(Holding((4, 5, 7))) == "stand"


def test_a_hand_that_holds_every_ace_draws_no_more_of_them():
    against_ace, long_hand = play_against("single", 4, 1), Holding((1,) * 15 + (2,))
    assert [drawn.cards[-1] for _, drawn in against_ace.draws(long_hand)] == [2, 3, 4]
    assert against_ace.worth(long_hand) >= against_ace.worth_of(long_hand, "hit") > -1


def test_the_surrender_list_is_the_published_one_to_the_basis_point():
    with (DATA / "surrender-6-decks.csv").open() as file:
        published = {row.pop("total"): row for row in csv.DictReader(file)}
    assert {
        total: {card: fair - 200 for card, fair in row.items()}
        for total, row in standing_returns(6).items()
    } == {
        total: {card: int(price) for card, price in row.items() if price}
        for total, row in published.items()
    }


@pytest.mark.parametrize("decks", range(4, 9))
def test_no_price_is_rounded_the_wrong_way_by_a_float(decks):
    for total, row in STANDING_RETURNS[decks].items():
        for card, points in row.items():
            up = VALUE[card + "S"]
            ends = dealt_out(shoe_without(decks, (up,)), up, up == 1, 1)
            wins = ends["bust"] + sum(ends[str(lower)] for lower in range(17, int(total)))
            assert points == floor(10_000 * (2 * wins + ends.get(total, 0)))


@pytest.mark.parametrize("decks", range(4, 9))
def test_the_odds_agree_with_the_engines_frozen_table(decks):
    """If they ever part, the table stays: old rounds were priced by it."""
    assert standing_returns(decks) == STANDING_RETURNS[decks]


def test_a_price_above_any_return_is_taken_whenever_it_is_offered():
    def gain_at(price):
        return figures("live", 6, {"20": {"6": price}}).surrender_gain

    chance_of_offer = gain_at(40_000) - gain_at(30_000)
    two_tens_against_six = 4 / 52 * 96 / 311 * 95 / 310
    assert two_tens_against_six < chance_of_offer < 2 * two_tens_against_six
    assert gain_at(16_000) == 0


def counters_gain(decks, rounds):
    """What selling at the default prices gains one who counts every card on the table."""
    table, prices, gain = live_table(decks=decks), default_prices(decks, 200), 0
    for _ in range(rounds):
        round_id = table.round_id
        table.events = table.of("round_opened")[-1:]
        table.bet({"1": 100, "2": 100, "3": 100})
        while (round_ := table.state.round).id == round_id:
            if table.window["kind"] == "surrender":
                seen = sorted(VALUE[card] for hand in round_.hands.values() for card in hand.cards)
                up = VALUE[round_.dealer.cards[0]]
                ends = dealer_showing(decks, up).ends(tuple(seen))
                for name in table.window["hands"]:
                    hand = round_.hands[name]
                    returns = facts_of(Holding.of(hand)).returns
                    standing = sum(paid * end for paid, end in zip(returns, ends, strict=True))
                    price = prices[str(hand.total)]["A23456789T"[up - 1]]
                    gain += max(price / 10_000 - standing, 0)
            table.expire()
    return gain / (3 * rounds)


def test_counting_every_card_gains_next_to_nothing_at_the_default_margin():
    assert 0 < counters_gain(decks=4, rounds=1000) < 0.0001
