"""A game's exact figures, as shares of the first stake, with no insurance."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

from blackjack.engine.config import Prices
from blackjack.odds.dealer import VALUES, up_card_chance
from blackjack.odds.hands import play_against
from blackjack.odds.spread import Moments, moments
from blackjack.odds.surrender import gain_from_surrender
from blackjack_contracts.fields import Mode


class Figures(NamedTuple):
    """Each is a mean over the dealer's card, so the ten cards can be worked out apart."""

    house_edge: float  # Under model play, with no surrender.
    doubles_gain: float  # What the second stakes of doubles bring the player.
    splits_gain: float
    surrender_gain: float  # What taking every good offer brings.
    mean_square: float
    mean_product: float

    def deviation(self, boxes: int) -> float:
        return Moments(-self.house_edge, self.mean_square, self.mean_product).deviation(boxes)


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
def house_edge(mode: Mode, decks: int) -> float:
    return sum(up_card_chance(up) * _edge_against(mode, decks, up) for up in VALUES)


def _edge_against(mode: Mode, decks: int, up: int) -> float:
    play = play_against(mode, decks, up)
    return -sum(chance * play.worth(deal) for chance, deal in play.deals())


def _against(mode: Mode, decks: int, prices: Prices, up: int) -> Figures:
    play = play_against(mode, decks, up)
    edge, spread = _edge_against(mode, decks, up), moments(play)
    doubles, splits = (
        sum(
            chance * play.worth(deal) / 2
            for chance, deal in play.deals()
            if play.move(deal) == move
        )
        for move in ("double", "split")
    )
    surrender = gain_from_surrender(play, prices)
    return Figures(edge, doubles, splits, surrender, spread.square, spread.product)
