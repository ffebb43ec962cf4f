"""How widely results spread.

Hands are tied together by the dealer whom they share, and that is counted in full. They are tied
far more weakly by the cards that each takes from the others, and that is left out: given how the
dealer ends, hands are taken as independent. So these figures are good to two decimals.
"""

from math import sqrt
from typing import NamedTuple

from blackjack.odds.endings import Branch, branches
from blackjack.odds.hands import Play, facts_of


class Moments(NamedTuple):
    """Means over the results of a first stake of 1."""

    gain: float
    square: float
    product: float  # Of the gains of two boxes in one round.

    def deviation(self, boxes: int) -> float:
        """The standard deviation of a round's result, with one stake on each box."""
        square = boxes * self.square + boxes * (boxes - 1) * self.product
        return sqrt(square - (boxes * self.gain) ** 2)


def moments(play: Play) -> Moments:
    every_branch = list(branches(play))
    gain = square = product = 0.0
    for end, chance in enumerate(play.dealer.ends()):
        if chance:
            parts = [_with_dealer_on(end, play, branch) for branch in every_branch]
            gain_there = sum(part[0] for part in parts)
            gain += gain_there
            square += sum(part[1] for part in parts)
            product += gain_there**2 / chance
    return Moments(gain, square, product)


def _with_dealer_on(end: int, play: Play, branch: Branch) -> tuple[float, float]:
    """The branch's share of the mean gain and of its square, where the dealer has this end."""
    ends = play.dealer.ends
    chance = sum(dealt * ends(deal.gone)[end] for deal, dealt in branch.deals.items())
    returned = squared = 0.0
    for holding, reached in branch.endings.items():
        facts = facts_of(holding)
        share = reached * ends(facts.gone)[end] * facts.returns[end]
        returned += share
        squared += share * facts.returns[end]
    gain, square = returned - chance, squared - 2 * returned + chance
    if branch.hands == 2:
        return 2 * gain, 2 * square + 2 * gain**2 / chance
    return branch.stake * gain, branch.stake**2 * square
