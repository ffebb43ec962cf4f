"""What a hand and each of its moves are worth, exactly, given its own cards and the dealer's.

The other hands at the table change nothing: averaged over what they may hold, their cards are as
good as still in the shoe. For the same reason a split is worth twice one half. The rules come
from `blackjack_contracts.game`: its chart, its legal moves and its payouts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from operator import mul
from typing import NamedTuple, assert_never, cast

from blackjack.odds.dealer import ENDS, VALUES, Cards, card_of, dealer_showing, hand_of, plus
from blackjack_contracts.fields import Mode, Move, OnSilence
from blackjack_contracts.game.cards import VALUE, Hand
from blackjack_contracts.game.chart import chart_move, silent_move
from blackjack_contracts.game.moves import legal_moves
from blackjack_contracts.game.payouts import RETURNS, WHOLE_STAKE, outcome_of

# A game stands for its model play, and a value of `on_silence` for a player who never answers.
Strategy = Mode | OnSilence

_DEALER_HANDS = [hand_of(cards) for cards in ENDS.values()]
_RETURNS: dict[tuple[int, bool], list[float]] = {}


class Holding(NamedTuple):
    """A hand without its suits or its order, which change none of its odds."""

    cards: Cards
    twin: int = 0  # After a split, the value of the other half's first card.

    @classmethod
    def of(cls, hand: Hand) -> "Holding":
        values = [VALUE[card] for card in hand.cards]
        return cls(tuple(sorted(values)), values[0] if hand.from_split else 0)

    @property
    def gone(self) -> Cards:
        return plus(self.cards, self.twin) if self.twin else self.cards

    @property
    def half(self) -> "Holding":
        """One half of this pair, before its second card."""
        return Holding(self.cards[:1], self.cards[0])


class _Facts(NamedTuple):
    hand: Hand
    gone: Cards
    returns: Sequence[float]
    draws: list[tuple[int, Holding]]  # The cards that don't bust it, and what they make.


@cache  # There are about 12,000 holdings, which every shoe and dealer's card share.
def facts_of(holding: Holding) -> _Facts:
    cards, twin = holding
    hand = hand_of(cards, from_split=bool(twin))
    draws = [(value, Holding(plus(cards, value), twin)) for value in VALUES[: 21 - hand.hard_total]]
    return _Facts(hand, holding.gone, returns_of(hand), draws)


def returns_of(hand: Hand) -> Sequence[float]:
    """Return what a stake of 1 on the hand is paid, against each of the dealer's ENDS."""
    key = hand.total, hand.is_blackjack
    if key not in _RETURNS:
        _RETURNS[key] = [
            RETURNS[outcome_of(hand, dealer)] / WHOLE_STAKE for dealer in _DEALER_HANDS
        ]
    return _RETURNS[key]


class Play:
    """A strategy against one dealer's card.

    Model play is the chart at a live table, and the best move at a single one. Every worth is the
    mean gain for a first stake of 1, with doubles and splits funded.
    """

    def __init__(self, strategy: Strategy, decks: int, up: int) -> None:
        self.dealer = dealer_showing(decks, up)
        self._strategy = strategy
        self._chosen: dict[Holding, tuple[float, Move]] = {}

    def move(self, holding: Holding) -> Move:
        return self._choose(holding)[1]

    def worth(self, holding: Holding) -> float:
        return self._choose(holding)[0]

    def worth_of(self, holding: Holding, move: Move) -> float:
        """Return the worth of making this move, and then playing on by the strategy."""
        if move == "stand":
            facts = facts_of(holding)
            return cast("float", sum(map(mul, facts.returns, self.dealer.ends(facts.gone)))) - 1
        if move == "split":
            return 2 * self.worth_of(holding.half, "hit")
        returned = 0.0  # A bust returns nothing, so it needs no term.
        for chance, drawn in self.draws(holding):
            worth = self.worth(drawn) if move == "hit" else self.worth_of(drawn, "stand")
            returned += chance * (1 + worth)
        return (returned - 1) * (2 if move == "double" else 1)

    def draws(self, holding: Holding) -> list[tuple[float, Holding]]:
        """Return each holding that one more card may make, with its chance. Busts are left out."""
        facts, chance_of = facts_of(holding), self.dealer.chance_of
        return [
            (chance, drawn)
            for value, drawn in facts.draws
            if (chance := chance_of(value, facts.gone))  # A long hand can hold every ace.
        ]

    def deals(self) -> Iterator[tuple[float, Holding]]:
        """Yield every possible first two cards, with their chance."""
        chance_of = self.dealer.chance_of
        for low in VALUES:
            for high in VALUES[low - 1 :]:
                orders = 1 if low == high else 2
                yield orders * chance_of(low, ()) * chance_of(high, (low,)), Holding((low, high))

    def _choose(self, holding: Holding) -> tuple[float, Move]:
        if (chosen := self._chosen.get(holding)) is None:
            chosen = max([(self.worth_of(holding, move), move) for move in self._moves(holding)])
            self._chosen[holding] = chosen
        return chosen

    def _moves(self, holding: Holding) -> list[Move]:
        hand = facts_of(holding).hand
        if hand.total == 21:
            return ["stand"]
        match self._strategy:
            case "live":
                return [chart_move(hand, card_of(self.dealer.up))]
            case "single":
                return cast("list[Move]", legal_moves(hand))
            case "chart":
                return [silent_move(hand, card_of(self.dealer.up))]
            case "stand":
                return ["stand"]
            case _:
                assert_never(self._strategy)


@cache
def play_against(strategy: Strategy, decks: int, up: int) -> Play:
    return Play(strategy, decks, up)


Chances = dict[Holding, float]


class Branch(NamedTuple):
    """Deals that put the same stakes on the table."""

    deals: Chances
    endings: Chances  # The final hands, without the busts. After a split they are one half's.
    hands: int = 1
    stake: int = 1


def branches(play: Play) -> Iterator[Branch]:
    """Follow model play from every deal to the hands on which it ends."""
    plain: Chances = {}
    for chance, deal in play.deals():
        move = play.move(deal)
        if move == "split":
            yield Branch({deal: chance}, _played_out(play, _drawn(play, {deal.half: chance})), 2)
        elif move == "double":
            yield Branch({deal: chance}, _drawn(play, {deal: chance}), stake=2)
        else:
            plain[deal] = chance
    yield Branch(plain, _played_out(play, plain))


def _played_out(play: Play, in_play: Chances) -> Chances:
    standing: Chances = {}
    while in_play:
        hitting: Chances = {}
        for holding, chance in in_play.items():
            (hitting if play.move(holding) == "hit" else standing)[holding] = chance
        in_play = _drawn(play, hitting)
    return standing


def _drawn(play: Play, holdings: Chances) -> Chances:
    drawn: Chances = defaultdict(float)
    for holding, chance in holdings.items():
        for draw_chance, made in play.draws(holding):
            drawn[made] += chance * draw_chance
    return drawn
