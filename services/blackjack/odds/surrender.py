"""Surrender: what standing returns, and what a price list gives away."""

from collections.abc import Iterator
from math import floor
from operator import mul
from typing import NamedTuple

from blackjack.engine.config import Prices
from blackjack.odds.dealer import VALUES, card_of, dealer_showing
from blackjack.odds.hands import Play, branches, facts_of, returns_of
from blackjack_contracts.game.cards import Hand, value_name
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.moves import may_surrender
from blackjack_contracts.game.payouts import WHOLE_STAKE

_TOTALS = range(12, 22)
_UP_CARDS = (*VALUES[1:], 1)  # As the chart has them: the ace last.
COLUMNS = tuple(value_name(card_of(up)) for up in _UP_CARDS)


class Overpriced(NamedTuple):
    total: str
    dealer_card: str
    price: int
    standing_returns: int


def standing_returns(decks: int) -> Prices:
    """Return what standing is worth wherever the chart stands, in whole basis points.

    The shoe is full but for the dealer's card.
    """
    return {str(total): dict(_row(decks, Hand("", total=total))) for total in _TOTALS}


def _row(decks: int, hand: Hand) -> Iterator[tuple[str, int]]:
    for up, column in zip(_UP_CARDS, COLUMNS, strict=True):
        if chart_move(hand, card_of(up)) == "stand":
            returned = sum(map(mul, returns_of(hand), dealer_showing(decks, up).ends()))
            yield column, floor(returned * WHOLE_STAKE)


def offered(decks: int, prices: Prices) -> Prices:
    """Return the list in order, without the prices for totals on which the chart never stands."""
    return {
        total: {card: prices[total][card] for card in row if card in prices.get(total, {})}
        for total, row in standing_returns(decks).items()
    }


def overpriced(decks: int, prices: Prices) -> list[Overpriced]:
    return [
        Overpriced(total, card, price, fair)
        for total, row in standing_returns(decks).items()
        for card, fair in row.items()
        if (price := prices.get(total, {}).get(card, 0)) > fair
    ]


def gain_from_surrender(play: Play, prices: Prices) -> float:
    """Return the gain from surrendering whenever the price beats standing on those very cards."""
    column, gain = value_name(card_of(play.dealer.up)), 0.0
    for branch in branches(play):
        if branch.stake > 1:
            continue
        for holding, chance in branch.endings.items():
            hand = facts_of(holding).hand
            if may_surrender(hand) and (price := prices.get(str(hand.total), {}).get(column)):
                better_by = price / WHOLE_STAKE - 1 - play.worth_of(holding, "stand")
                gain += branch.hands * chance * max(better_by, 0)
    return gain
