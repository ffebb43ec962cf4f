"""An exact bound on luck, for a sample that is too small for the normal curve.

The bound comes from a test martingale: the wealth of an imagined gambler who bets at fair odds. One
bets against the players' hands, and one on them. With honest cards their wealth has a mean of 1
however the hands are played, so by Markov's inequality the chance that it grows k times is at most
1/k.
"""

from collections.abc import Mapping
from math import exp, log
from typing import NamedTuple

from blackjack_contracts.client.view import RoundView
from blackjack_contracts.fields import Move
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.payouts import RETURNS, WHOLE_STAKE, outcome_of

# Each gambler bets these shares of their wealth on each round. A low share finds a slight bias, and
# a high one a gross bias.
SHARES = (0.1, 0.5, 0.97)
_SIDES = (-1, 1)
_BLACKJACK_GAIN = RETURNS["blackjack"] / WHOLE_STAKE - 1  # No deal is worth more.
_LOG_WEALTH_MAX = 700  # A float holds no more than e to the 709th.


class _Bet(NamedTuple):
    """A bet on one hand. It pays `units * (reach + side * gain)`, which is never negative."""

    units: tuple[float, ...]  # For each side.
    reach: float  # The most, in first stakes, that the hand's next worth can be either way.
    stakes: int = 1


class TestMartingale:
    """The gamblers' bets in one round. Each move of a hand is a new bet, at the new odds."""

    __test__ = False  # pytest would take the class for a test, by its name.

    def __init__(self, first_stakes: Mapping[str, int], house_edge: float) -> None:
        total, reach = sum(first_stakes.values()), _BLACKJACK_GAIN
        self._bets = {
            box: _Bet(tuple(stake / total / (reach - side * house_edge) for side in _SIDES), reach)
            for box, stake in first_stakes.items()
        }

    def note_move(self, hand: Hand, move: Move, worth_before: float, worth_after: float) -> None:
        bet = self._bets.pop(hand.name)
        reach = 2 if move in ("double", "split") or hand.is_blackjack else 1
        units = tuple(
            held * (bet.reach + side * worth_before) / (reach + side * worth_after)
            for held, side in zip(bet.units, _SIDES, strict=True)
        )
        if move == "split":
            self._bets |= {hand.name + half: _Bet(units, 1) for half in "ab"}
        else:
            self._bets[hand.name] = _Bet(units, reach, 2 if move == "double" else 1)

    def multiples(self, ended: RoundView) -> list[float]:
        """Return what a bet of 1 paid, on each side."""
        dealer, returned = Hand.of("", ended.dealer.cards), [0.0, 0.0]
        for name, bet in self._bets.items():
            pays = RETURNS[outcome_of(Hand.of(name, ended.hands[name].cards), dealer)]
            gain = bet.stakes * (pays / WHOLE_STAKE - 1)
            for index, side in enumerate(_SIDES):
                returned[index] += bet.units[index] * max(0, bet.reach + side * gain)
        return returned


def growth_of(multiples: list[float]) -> list[float]:
    """Return the logarithm of each wealth's growth in a round, which adds up over rounds."""
    return [log(1 - share + share * multiple) for multiple in multiples for share in SHARES]


def chance_at_most(growth: list[float]) -> float:
    """Bound the chance that honest cards are as one-sided as these, in either direction."""
    wealth = sum(exp(min(each, _LOG_WEALTH_MAX)) for each in growth)
    return len(growth) / wealth if wealth > len(growth) else 1.0
