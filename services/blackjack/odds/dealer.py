"""How the dealer's hand ends, exactly, whatever cards have left the shoe.

Suits and order don't matter, so the dealer has at most 2,037 sets of cards to draw. Their
chances are worked out once for a full shoe. Each card that leaves it then scales each chance by a
simple ratio, which is far cheaper than dealing the dealer's hand again.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from math import perm, prod
from operator import mul

from blackjack_contracts.game.cards import DECK, RANKS, VALUE, Hand
from blackjack_contracts.game.moves import DEALER_STANDS_FROM

Cards = tuple[int, ...]  # Values in rising order, the ace as 1.

VALUES = range(1, 11)
IN_A_DECK = Counter(VALUE.values())

# Each way in which the dealer's hand can end, with one hand that ends that way.
ENDS: dict[str, Cards] = {
    **{str(total): (total - 10, 10) for total in range(DEALER_STANDS_FROM, 21)},
    "21": (5, 6, 10),
    "blackjack": (1, 10),
    "bust": (6, 10, 10),
}

_BySet = list[Sequence[float]]  # For each of ENDS, a number for each set of cards that leads there.
_LOW_CARDS_TO = 2  # Thousands of hands share a few hundred low parts and high parts.


def card_of(value: int) -> str:
    return RANKS[value - 1] + "S"


def hand_of(cards: Iterable[int], *, from_split: bool = False) -> Hand:
    return Hand.of("1a" if from_split else "1", map(card_of, cards))


def plus(cards: Cards, value: int) -> Cards:
    return tuple(sorted((*cards, value)))


class Dealer:
    """A dealer who shows `up`. `gone` is always the other cards that have left the shoe."""

    def __init__(self, decks: int, up: int) -> None:
        self.up = up
        self.size = len(DECK) * decks - 1
        self.copies = {value: IN_A_DECK[value] * decks - (value == up) for value in VALUES}
        self._ends: dict[Cards, Sequence[float]] = {}

    def chance_of(self, value: int, gone: Cards) -> float:
        """Return the chance that the next card has this value."""
        return (self.copies[value] - gone.count(value)) / (self.size - len(gone))

    def chance_in_order(self, cards: Cards) -> float:
        """Return the chance that a full shoe deals these cards in any one given order."""
        ways = prod(perm(self.copies[value], cards.count(value)) for value in set(cards))
        return ways / perm(self.size, len(cards))

    def ends(self, gone: Cards = ()) -> Sequence[float]:
        """Return the chance of each of ENDS."""
        if (known := self._ends.get(gone)) is None:
            cut = bisect_right(gone, _LOW_CARDS_TO)
            chances = _without_high(self, gone[cut:])
            ratios = _without_low(self, gone[:cut], len(gone) - cut)
            sums = [sum(map(mul, *pair)) for pair in zip(chances, ratios, strict=True)]
            self._ends[gone] = known = array("d", sums)
        return known


@cache
def dealer_showing(decks: int, up: int) -> Dealer:
    return Dealer(decks, up)


def up_card_chance(up: int) -> float:
    return IN_A_DECK[up] / len(DECK)


def dealer_ends(decks: int) -> dict[str, float]:
    """Return the chance of each of ENDS, from a full shoe."""
    return {
        end: sum(up_card_chance(up) * dealer_showing(decks, up).ends()[index] for up in VALUES)
        for index, end in enumerate(ENDS)
    }


@cache
def _draws(up: int) -> list[Counter[Cards]]:
    """For each of ENDS, list the sets of cards that lead there, and in how many orders."""
    by_end: dict[str, Counter[Cards]] = {end: Counter() for end in ENDS}
    drawing: Counter[Cards] = Counter({(): 1})
    while drawing:
        drawn: Counter[Cards] = Counter()
        for cards, orders in drawing.items():
            for value in VALUES:
                drawn[plus(cards, value)] += orders
        drawing = Counter()
        for cards, orders in drawn.items():
            hand = hand_of((up, *cards))
            (drawing if hand.total < DEALER_STANDS_FROM else by_end[_end_of(hand)])[cards] = orders
    return list(by_end.values())


def _end_of(hand: Hand) -> str:
    return "bust" if hand.is_bust else "blackjack" if hand.is_blackjack else str(hand.total)


# The caches below hold about one dealer's worth, since one dealer is solved at a time.


@lru_cache(maxsize=1024)
def _without_high(dealer: Dealer, gone: Cards) -> _BySet:
    """Return the chance of each set, once these cards have left a full shoe."""
    if not gone:
        return [
            array("d", [orders * dealer.chance_in_order(cards) for cards, orders in sets.items()])
            for sets in _draws(dealer.up)
        ]
    return _times(_without_high(dealer, gone[:-1]), _ratios(dealer, gone, len(gone) - 1))


@lru_cache(maxsize=1024)
def _without_low(dealer: Dealer, gone: Cards, high_cards: int) -> _BySet:
    """Return the factor for each chance, when these cards leave after the high ones."""
    if not gone:
        return [array("d", [1]) * len(sets) for sets in _draws(dealer.up)]
    last = _ratios(dealer, gone, high_cards + len(gone) - 1)
    return _times(_without_low(dealer, gone[:-1], high_cards), last)


def _ratios(dealer: Dealer, gone: Cards, earlier: int) -> _BySet:
    """Return the factor for each chance, when the last of `gone` leaves after `earlier` cards."""
    value = gone[-1]
    copies = dealer.copies[value] - gone[:-1].count(value)
    return _ratios_for(dealer.up, value, copies, dealer.size - earlier)


@lru_cache(maxsize=512)
def _ratios_for(up: int, value: int, copies: int, size: int) -> _BySet:
    return [
        array("d", [(1 - needed / copies) / (1 - length / size) for needed, length in shapes])
        for shapes in _shapes(up, value)
    ]


@lru_cache(maxsize=16)
def _shapes(up: int, value: int) -> list[list[tuple[int, int]]]:
    return [[(cards.count(value), len(cards)) for cards in sets] for sets in _draws(up)]


def _times(left: _BySet, right: _BySet) -> _BySet:
    return [array("d", list(map(mul, one, other))) for one, other in zip(left, right, strict=True)]
