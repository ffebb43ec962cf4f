"""A game's exact figures, as shares of the first stake, with no insurance.

Only the standard deviations are approximate. Hands are correlated through the dealer whom they
share, and that is counted in full. They are correlated far more weakly through the cards that each
takes from the others, and that is left out. So the deviations are good to two decimals.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from math import sqrt
from typing import NamedTuple

from blackjack.engine.config import Prices
from blackjack.odds.dealer import VALUES, up_card_chance
from blackjack.odds.hands import Branch, Play, Strategy, branches, facts_of, play_against
from blackjack.odds.surrender import gain_from_surrender
from blackjack_contracts.fields import Mode


class Figures(NamedTuple):
    """Each figure is a mean over the dealer's card, so the ten cards can be worked out apart."""

    house_edge: float  # Under model play, with no surrender.
    doubles_gain: float  # What the second stakes of doubles bring the player.
    splits_gain: float
    surrender_gain: float  # What taking every good offer brings.
    mean_square: float  # Of one box's gain.
    mean_product: float  # Of the gains of two boxes in one round.

    def deviation(self, boxes: int) -> float:
        """Return the standard deviation of a round's result, with one stake on each box."""
        square = boxes * self.mean_square + boxes * (boxes - 1) * self.mean_product
        return sqrt(square - (boxes * self.house_edge) ** 2)


Mapper = Callable[[Callable[[int], Figures], Iterable[int]], Iterable[Figures]]


def figures(mode: Mode, decks: int, prices: Prices | None = None, each: Mapper = map) -> Figures:
    """`each` may be the `map` of a pool of processes."""
    by_up_card = each(partial(_against, mode, decks, prices or {}), VALUES)
    chances = [up_card_chance(up) for up in VALUES]
    return Figures._make(
        sum(chance * figure for chance, figure in zip(chances, column, strict=True))
        for column in zip(*by_up_card, strict=True)
    )


@cache
def house_edge(strategy: Strategy, decks: int) -> float:
    return sum(up_card_chance(up) * _edge_against(strategy, decks, up) for up in VALUES)


def _edge_against(strategy: Strategy, decks: int, up: int) -> float:
    play = play_against(strategy, decks, up)
    return -sum(chance * play.worth(deal) for chance, deal in play.deals())


def _against(mode: Mode, decks: int, prices: Prices, up: int) -> Figures:
    play = play_against(mode, decks, up)
    edge = _edge_against(mode, decks, up)
    doubles, splits = (
        sum(
            chance * play.worth(deal) / 2
            for chance, deal in play.deals()
            if play.move(deal) == move
        )
        for move in ("double", "split")
    )
    surrender = gain_from_surrender(play, prices)
    return Figures(edge, doubles, splits, surrender, *_second_moments(play))


def _second_moments(play: Play) -> tuple[float, float]:
    """Return the mean square of one box's gain, and the mean product of two boxes' gains."""
    every_branch = list(branches(play))
    square = product = 0.0
    for end, chance in enumerate(play.dealer.ends()):
        if chance:
            parts = [_with_dealer_on(end, play, branch) for branch in every_branch]
            square += sum(part[1] for part in parts)
            product += sum(part[0] for part in parts) ** 2 / chance
    return square, product


def _with_dealer_on(end: int, play: Play, branch: Branch) -> tuple[float, float]:
    """Return the branch's share of the mean gain and of its square, if the dealer ends so."""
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
