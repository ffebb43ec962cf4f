"""What one currency's voids took from the players, and whether they fell on the cards by chance.

A void that is blind to the cards finds them as often good as bad, so its luck has mean zero.
"""

from dataclasses import dataclass
from math import sqrt

from blackjack.reports.returns.statistics import judgement, judgement_of_few, normal_tail
from blackjack.reports.returns.theory import VoidWorth
from blackjack_contracts.fields import Json

DEALT_VOIDS_MIN = 25  # Fewer can hardly raise the alarm, whatever their cards.


@dataclass(slots=True)
class _Luck:
    total: float = 0
    squares: float = 0

    def add(self, luck: float) -> None:
        self.total += luck
        self.squares += luck**2

    @property
    def errors(self) -> float:
        return self.total / sqrt(self.squares) if self.squares else 0


class VoidLuck:
    def __init__(self) -> None:
        self.dealt = self._unvalued = 0
        self._worth = 0.0
        # One large void could hide many small ones in the first, and many small ones the large.
        self._in_money, self._in_stakes = _Luck(), _Luck()

    def add(self, value: VoidWorth | None, staked: int) -> None:
        if value is None:
            self._unvalued += 1
            return
        self._worth += value.worth
        if value.luck:
            self.dealt += 1
            self._in_money.add(value.luck)
            self._in_stakes.add(value.luck / staked)

    def summary(self, tests: int) -> Json:
        errors = max(self._in_money.errors, self._in_stakes.errors, key=abs)
        judge = judgement if self.dealt >= DEALT_VOIDS_MIN else judgement_of_few
        return {
            "worth": round(self._worth),
            "dealt": self.dealt,
            "unvalued": self._unvalued,
            "standard_errors_apart": round(errors, 2),
            "judgement": judge(2 * normal_tail(errors), tests),  # It is the further of two.
        }
