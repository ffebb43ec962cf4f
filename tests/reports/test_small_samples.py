"""What a report can say of a few rounds: the exact bound, and who stirred the shuffle."""

from math import exp, sqrt
from statistics import fmean, stdev

import pytest

from blackjack.odds.simulation import SeededVault
from blackjack.record.rounds import RoundGatherer
from blackjack.reports.returns.bound import SHARES
from blackjack.reports.returns.conclusions import of_return
from blackjack.reports.returns.theory import theory_of
from blackjack_contracts.game.cards import VALUE
from tests.reports.calibration import Chaser, Fickle, Silent, SilentStander, play_for, report_on
from tests.reports.reporting import audit, audit_json, play_out
from tests.support.story import live_table


class Steady(Fickle):
    """One bettor on every live hand, who is always silent."""

    bettors = 1

    def stakes(self, last_gain):
        return dict.fromkeys("123", 100)

    def choose(self, options):
        return None


def dealer_ends_on(*cards):
    """A shoe that gives the players 17 to 19, and the dealer these."""

    class Picked(SeededVault):
        def shoe(self, round_, decks):
            fair = super().shoe(round_, decks)
            seconds = [fair[n] for n in range(150) if 7 <= VALUE[fair[n]] <= 9][:3]
            return ["TS", "JH", "QD", cards[0], *seconds, *cards[1:]]

    return Picked


@pytest.mark.parametrize("style", [Steady, SilentStander])
@pytest.mark.parametrize(("dealer", "percent"), [(("KS", "KH"), 0), (("6S", "KH", "KD"), 200)])
def test_120_hands_that_all_go_one_way_raise_the_alarm(style, dealer, percent):
    total = report_on(style, 40, 1, dealer_ends_on(*dealer))["currencies"][0]["total"]
    assert (total["actual_percent"], total["band_percent"]) == (percent, None)
    assert (total["judgement"], total["chance_at_most"] < 1e-6) == ("alarm", True)
    assert "Luck does not explain it" in of_return(total)


def test_nine_lost_hands_are_too_few_to_accuse_anyone():
    total = report_on(Steady, 3, 1, dealer_ends_on("KS", "KH"))["currencies"][0]["total"]
    assert (total["actual_percent"], total["judgement"]) == (0, "too_few")


@pytest.mark.long
@pytest.mark.parametrize("style", [Fickle, Chaser, Silent, SilentStander])
def test_the_bounds_bets_are_fair_however_the_hands_are_played(style):
    gatherer, growths = RoundGatherer(), []

    def take(event, line):
        growths.extend(theory_of(each).growth for each in gatherer.take(event, line))

    play_for(take, style, 4000, 1)
    assert len(growths[0]) == 2 * len(SHARES)
    for growth in zip(*growths, strict=True):
        wealth = [exp(each) for each in growth]
        assert abs(fmean(wealth) - 1) < 3 * stdev(wealth) / sqrt(len(wealth)) < 0.08


def test_a_round_is_client_seeded_by_any_seed_that_stood_at_the_deal():
    story = live_table()
    play_out(story.bet({"1": 100}).bet({"1": 100}, player="q", client_seed="mine"))
    play_out(story.bet({"1": 100}))
    play_out(story.bet({"1": 100}).bet({"1": 100}, "q", client_seed="x", id="a").cancel("a", "q"))
    (euros,) = audit_json("report", story.lines)["currencies"]
    assert euros["total"]["unstirred_rounds"] == euros["by_table"][0]["unstirred_rounds"] == 2
    assert "client seed in 2 of 3 rounds" in audit("report", story.lines).stdout
