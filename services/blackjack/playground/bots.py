"""What the bots of `demo` and `up` stake, and how they answer an offer."""

import random
from dataclasses import dataclass

from blackjack_contracts.fields import Option

CURRENCY = "EUR"
STAKES = (200, 500, 1000)
WEAK_PRICE = 7000  # In basis points. It is about the price of a 16 against a low card.
ROUND_COST_MAX = 10_000  # Three top stakes, each insured and doubled, come to less.


@dataclass(frozen=True)
class Bot:
    name: str
    fewest_hands: int = 1
    follows_chart: bool = True  # It funds every double and split that the chart calls for.
    is_wary: bool = False  # It insures, and surrenders a weak hand.

    def stakes(self) -> dict[str, int]:
        hands = random.sample("123", random.randint(self.fewest_hands, self.fewest_hands + 1))
        return {hand: random.choice(STAKES) for hand in hands}

    def answer(self, kind: str, price: int | None) -> Option:
        """Answer any kind of window but a turn."""
        if self.follows_chart and kind in ("double", "split"):
            return "double" if kind == "double" else "split"
        if self.is_wary and kind == "insurance":
            return "insure"
        is_weak = price is not None and price < WEAK_PRICE
        return "surrender" if self.is_wary and is_weak else "decline"


LIVE_BOTS = (Bot("Fox"), Bot("Hare", follows_chart=False, is_wary=True), Bot("Owl"))
