"""A player who is always silent: the exact odds, the engine and the report's theory agree."""

from functools import cache
from math import sqrt
from statistics import fmean, stdev

import pytest

from blackjack.odds.figures import house_edge
from blackjack.odds.hands import Holding, play_against
from blackjack.record.rounds import RoundGatherer, read_rounds
from blackjack.reports.returns.theory import theory_of, worth_of_void
from tests.reports.calibration import Silent, SilentStander, play_for
from tests.reports.reporting import audit_json
from tests.support.story import single_table

pytestmark = pytest.mark.long
both_rules = pytest.mark.parametrize("style", [Silent, SilentStander])
STAKED = 300


def rounds_of(style, count):
    gatherer, rounds = RoundGatherer(), []
    play_for(lambda event, line: rounds.extend(gatherer.take(event, line)), style, count, 1)
    return rounds


@cache
def gains_of(style):
    """Return each round's real gain and its gain in theory, as shares of its stakes."""
    rounds = rounds_of(style, 8000)
    real = [each.of("player_settled")[0]["payout"] / STAKED - 1 for each in rounds]
    return real, [sum(theory_of(each).gains.values()) / STAKED for each in rounds]


def errors_from(mean, samples):
    return abs(fmean(samples) - mean) / (stdev(samples) / sqrt(len(samples)))


@both_rules
def test_the_engine_returns_what_the_odds_say(style):
    assert errors_from(-house_edge(style.rules["on_silence"], 6), gains_of(style)[0]) < 3


@both_rules
def test_the_theory_averages_the_exact_return(style):
    """The theory holds little luck, so this is far sharper than a test of the real gains."""
    theory = gains_of(style)[1]
    assert errors_from(-house_edge(style.rules["on_silence"], 6), theory) < 3
    assert errors_from(-house_edge("single", 6), theory) > 10


@both_rules
def test_luck_has_mean_zero(style):
    assert (
        errors_from(0, [real - theory for real, theory in zip(*gains_of(style), strict=True)]) < 3
    )


@both_rules
def test_the_luck_of_blind_voids_has_mean_zero(style):
    class Voided(style):
        def is_voided(self, round_):
            """Where silence stands, a round is still open after the house has moved a hand."""
            return round_.windows_opened > (style is SilentStander)

    voids = [each for each in rounds_of(Voided, 3000) if each.ended["outcome"] == "void"]
    assert len(voids) > 2900
    assert errors_from(0, [worth_of_void(each).luck for each in voids]) < 3


def test_a_void_after_a_silent_stand_books_that_stand_as_no_luck():
    def void_after(expiries):
        story = single_table("6 T 6 5 T", on_silence="stand").bet({"1": 1000, "2": 1000})
        story = story.expire() if expiries else story
        return worth_of_void(next(read_rounds(enumerate(story.void().lines))))

    assert void_after(1).worth - void_after(0).worth == pytest.approx(-833, abs=1)
    assert void_after(1).luck == pytest.approx(void_after(0).luck)


def test_the_chart_costs_the_double_and_the_split_that_it_may_not_fund():
    story = single_table("6 8 6 5 8 9 T T").bet({"1": 1000, "2": 1000}).expire()
    total = audit_json("report", story.lines)["currencies"][0]["total"]
    play, eleven, eights = play_against("single", 6, 6), Holding((5, 6)), Holding((8, 8))
    lost = play.worth_of(eleven, "double") - play.worth_of(eleven, "hit")
    lost += play.worth_of(eights, "split") - play.worth_of(eights, "stand")
    gains = total["theoretical_gain_by_cause"]
    assert (gains["expiries"], gains["other_moves"]) == (round(-1000 * lost), 0)
    assert (total["decisions"], total["expired"]) == (1, 1)
