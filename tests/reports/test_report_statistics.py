"""The report's theory and its two tests, on seeded play and on single rounds."""

from random import Random

import pytest

from blackjack.odds.figures import house_edge
from blackjack.odds.hands import Holding, play_against
from blackjack.odds.simulation import SeededVault
from blackjack.record.rounds import read_rounds
from blackjack.reports.returns.statistics import (
    HISTORY_POINTS_MAX,
    ReturnHistory,
    Returns,
    Sample,
    judgement,
)
from blackjack.reports.returns.theory import HOUSE_EDGES, Theory, theory_of
from blackjack.reports.returns.uniformity import chi_squared_tail
from tests.reports.calibration import Chaser, Fickle, Herd, calibrate, report_on
from tests.reports.reporting import audit, audit_json
from tests.support.story import live_table, single_table

pytestmark = pytest.mark.long


@pytest.mark.parametrize("style", [Fickle, Herd, Chaser])
def test_about_95_in_100_honest_records_are_inside_the_band(style):
    found = calibrate(style, records=50, rounds=130)
    assert found["inside"] >= 0.86
    assert found["cards_inside"] >= 0.86
    assert 0.75 < found["spread"] < 1.25  # So the band is not too wide either.
    assert abs(found["pooled_errors"]) < 3


class DealerGetsTens(SeededVault):
    """One round in four, the dealer of a live table shows a ten and draws another."""

    def shoe(self, round_, decks):
        fair = super().shoe(round_, decks)
        return fair if round_.number % 4 else _Tens(fair, round_)


class _Tens:
    def __init__(self, fair, round_):
        self.fair, self.round = fair, round_

    def __getitem__(self, position):
        owed = self.round.owed_a_card
        is_dealers = not owed or owed[0] is self.round.dealer
        return "K" + self.fair[position][1] if is_dealers else self.fair[position]


class NoAceOfSpades(SeededVault):
    def shoe(self, round_, decks):
        fair = super().shoe(round_, decks)
        return [fair[position].replace("AS", "AH") for position in range(40)]


def test_a_dealer_who_is_fed_tens_raises_the_alarm():
    total = report_on(Fickle, 2500, 1, DealerGetsTens)["currencies"][0]["total"]
    assert total["judgement"] == "alarm"
    assert total["actual_percent"] < total["theoretical_percent"] - total["band_percent"]


def test_a_missing_card_raises_the_alarm_though_no_total_changes():
    report = report_on(Fickle, 400, 1, NoAceOfSpades)
    assert report["cards"]["judgement"] == "alarm"
    assert report["currencies"][0]["total"]["judgement"] != "alarm"


def test_the_cards_due_add_up_to_the_cards_dealt():
    cards = report_on(Fickle, 60, 1)["cards"]
    due = sum(card["due"] for card in cards["by_card"].values())
    assert due == pytest.approx(cards["dealt"], abs=1)


@pytest.mark.parametrize(
    ("statistic", "freedom", "chance"),
    [(3.841, 1, 0.05), (11.070, 5, 0.05), (68.669, 51, 0.05), (87.968, 51, 0.001), (0, 51, 1)],
)
def test_the_chi_squared_tail_is_that_of_the_tables(statistic, freedom, chance):
    assert chi_squared_tail(statistic, freedom) == pytest.approx(chance, rel=0.001)


def coin_tosses(stakes):
    returns, history, random = Returns(), ReturnHistory(), Random(1)
    for stake in stakes:
        returns.add(
            Sample(1, stake, stake, random.choice((0, 2 * stake)), Theory({}, 0, 0, []), True)
        )
        history.note(returns)
    return returns.summary(tests=1), history.up_to(returns)


def test_a_small_sample_gets_no_band():
    assert coin_tosses([100] * 99)[0]["band_percent"] is None
    assert coin_tosses([100] * 100)[0]["band_percent"] == pytest.approx(19.6, abs=0.01)


def test_a_sample_that_one_round_dwarfs_is_small_however_long():
    summary, _ = coin_tosses([100] * 5000 + [500_000])
    assert (summary["effective_rounds"], summary["judgement"]) == (1, "too_few")


def test_the_history_stays_short_and_ends_on_the_last_round():
    rounds = [point["rounds"] for point in coin_tosses([100] * 10_001)[1]]
    assert HISTORY_POINTS_MAX // 2 <= len(rounds) <= HISTORY_POINTS_MAX
    assert rounds == [*range(64, 10_001, 64), 10_001]


def test_more_tables_take_a_larger_deviation_to_raise_an_alarm():
    assert (judgement(1e-6, tests=4), judgement(1e-6, tests=4000)) == ("alarm", "outside")


def theory(story):
    gains = theory_of(next(read_rounds(enumerate(story.lines)))).gains
    return {cause: gain for cause, gain in gains.items() if gain}


def silent_to_the_end(story):
    while not story.of("round_ended"):
        story.expire()
    return story


def test_a_declined_double_costs_the_same_however_the_hand_ends():
    def declined(last_cards):
        story = live_table(f"6 T T 6 5 T T {last_cards}").bet({"1": 1000}).expire()
        return theory(silent_to_the_end(story.act("decline", "1")))

    assert declined("T T T") == declined("2 T 5")
    assert declined("T T T") == {
        "model_play": pytest.approx(-6.121, abs=0.001),
        "declined_doubles": pytest.approx(-341, abs=1),  # Doubling 11 against 6 gains 0.68 stakes.
    }


def test_a_split_costs_those_who_decline_it_and_those_whose_time_ran_out_apart():
    story = live_table("8 T T 6 8 T T T T T T").bet({"1": 1000}).bet({"1": 300}, player="q")
    story.bet({"1": 500}, player="silent").expire().act("decline", "1", player="q")
    gains = theory(silent_to_the_end(story.act("split", "1")))
    both_halves = play_against("live", 6, 6).worth(Holding((8, 8)))
    assert gains["declined_splits"] == pytest.approx(-300 * both_halves / 2)
    assert gains["expiries"] == pytest.approx(-500 * both_halves / 2)


def test_insurance_is_valued_by_the_tens_left_in_the_shoe():
    story = live_table("T T 9 A T T 9 7").bet({"1": 1000}).expire().act("insure", "1")
    assert theory(silent_to_the_end(story))["insurance"] == pytest.approx(500 * (3 * 92 / 305 - 1))


def test_a_surrender_costs_about_the_margin():
    story = live_table("T T T 6 9 T T T T").bet({"1": 10_000}).expire().act("surrender", "1")
    assert theory(story)["surrender"] == pytest.approx(-200, abs=25)


def test_a_single_player_pays_for_a_bad_move_and_not_for_a_good_one():
    def playing(move):
        story = single_table("T T 6 T T T T T").bet({"1": 1001, "2": 1000})
        return theory(story.act(move, "1").act("stand", "2"))

    assert "other_moves" not in playing("stand")
    assert playing("stand")["rounding"] == pytest.approx(-0.0453 / 2, abs=0.0001)
    assert playing("hit")["other_moves"] == pytest.approx(-1557, abs=5)  # From +0.70 to -0.85.


def test_a_stand_by_expiry_is_not_booked_as_the_players_own_move():
    story = single_table("6 T 6 5 T T T", on_silence="stand").bet({"1": 1000, "2": 1000})
    story.expire().act("stand", "2")
    (euros,) = audit_json("report", story.lines)["currencies"]
    for row in (euros["total"], *euros["by_table"]):
        gains = row["theoretical_gain_by_cause"]
        assert (gains["expiries"], gains["other_moves"]) == (-833, 0)  # From +0.68 to -0.15.
        assert (row["decisions"], row["expired"], row["expired_percent"]) == (2, 1, 50)
    assert "Time ran out on 1 of 2 decisions (50.0%)" in audit("report", story.lines).stdout


@pytest.mark.parametrize("mode", HOUSE_EDGES)
def test_the_stored_house_edges_are_those_that_the_odds_give(mode):
    worked_out = {decks: house_edge(mode, decks) for decks in range(4, 9)}
    assert HOUSE_EDGES[mode] == pytest.approx(worked_out, abs=1e-12)
