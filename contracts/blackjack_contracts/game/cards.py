"""Cards, and what a hand of them counts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

DEALER = "dealer"  # The name of the dealer's hand.
RANKS = "A23456789TJQK"
SUITS = "CDHS"
DECK = tuple(rank + suit for suit in SUITS for rank in RANKS)
VALUE = {card: min(RANKS.index(card[0]) + 1, 10) for card in DECK}  # The ace as 1.


def value_name(card: str) -> str:
    """The card as the chart and the price list name it: every ten-value is T."""
    return "T" if VALUE[card] == 10 else card[0]


@dataclass(slots=True)
class Hand:
    """Cards on the table. Who has money on them is the round's business."""

    name: str
    cards: list[str] = field(default_factory=list)
    total: int = 0
    soft: bool = False  # An ace counts 11 in `total`.
    from_split: bool = False
    doubled: bool = False

    @classmethod
    def of(cls, name: str, cards: Iterable[str]) -> "Hand":
        hand = cls(name, from_split=name.endswith(("a", "b")))
        for card in cards:
            hand.take(card)
        return hand

    def score_with(self, card: str) -> tuple[int, bool]:
        """The total and softness that `card` would give."""
        value = VALUE[card]
        hard_total = self.total - 10 * self.soft + value
        if (self.soft or value == 1) and hard_total <= 11:
            return hard_total + 10, True
        return hard_total, False

    def take(self, card: str) -> None:
        self.total, self.soft = self.score_with(card)
        self.cards.append(card)

    @property
    def hard_total(self) -> int:
        return self.total - 10 * self.soft

    @property
    def is_first_two_cards(self) -> bool:
        return len(self.cards) == 2 and not self.from_split

    @property
    def is_blackjack(self) -> bool:
        return self.total == 21 and self.is_first_two_cards

    @property
    def is_bust(self) -> bool:
        return self.total > 21
