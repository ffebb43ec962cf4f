"""Pearson's test that each of the 52 cards comes as often as it should.

A round stops when the game says so, and a dealt card leaves the shoe. So each draw is expected by
what the shoe then held, which keeps the test true whatever the players do.
"""

from collections import Counter
from math import erfc, exp, fsum, lgamma, log, sqrt

from blackjack.reports.returns.statistics import judgement
from blackjack_contracts.fields import Json
from blackjack_contracts.game.cards import DECK

CARDS_MIN = 10 * len(DECK)  # The chi-squared curve needs several of each card to be expected.
_FREEDOM = len(DECK) - 1


class Uniformity:
    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        # How often each card would be expected, if no copy left the shoe.
        self._from_full_shoes = 0.0
        self._lost = dict.fromkeys(DECK, 0.0)  # How much less each is expected, since some did.

    def add(self, cards: list[str], decks: int) -> None:
        size = len(DECK) * decks
        if len(cards) > size // 2:
            return  # No round is so long: it is a forgery, and `verify` says so.
        later = 0.0  # How often one copy is expected in the draws after this one.
        for position in reversed(range(len(cards))):
            self._lost[cards[position]] += later
            later += 1 / (size - position)
        self._from_full_shoes += decks * later
        self._seen.update(cards)

    def summary(self, tests: int) -> Json:
        seen, dealt = self._seen, self._seen.total()
        due = {card: self._from_full_shoes - self._lost[card] for card in DECK}
        statistic = chance = None
        if dealt >= CARDS_MIN:
            statistic = sum((seen[card] - due[card]) ** 2 / max(due[card], 1) for card in DECK)
            chance = chi_squared_tail(statistic, _FREEDOM)
        return {
            "dealt": dealt,
            "chi_squared": None if statistic is None else round(statistic, 2),
            "degrees_of_freedom": _FREEDOM,
            "p_value": None if chance is None else float(f"{chance:.4g}"),
            "judgement": judgement(chance, tests),
            "by_card": {card: {"seen": seen[card], "due": round(due[card], 1)} for card in DECK},
        }


def chi_squared_tail(statistic: float, freedom: int) -> float:
    """Return the chance of at least this statistic. `freedom` must be odd, for a short sum."""
    if (half := statistic / 2) <= 0:
        return 1.0
    powers = [step + 0.5 for step in range(freedom // 2)]
    terms = [exp(power * log(half) - half - lgamma(power + 1)) for power in powers]
    return min(1.0, erfc(sqrt(half)) + fsum(terms))
