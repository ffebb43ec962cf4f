"""Actual against theoretical return, with the band that luck explains.

A round is one sample, however many bettors share it. Its luck is its result less its theory. Luck
has mean zero in each round whatever came before, so the sum's variance is the sum of the squares.
"""

from dataclasses import dataclass, field
from itertools import zip_longest
from math import erfc, sqrt
from typing import Literal, NamedTuple

from blackjack.reports.returns.bound import chance_at_most
from blackjack.reports.returns.theory import CAUSES, Gains, Theory
from blackjack_contracts.fields import Json

BAND_ERRORS = 1.959964  # 95% of a normal distribution.
EFFECTIVE_ROUNDS_MIN = 100  # With fewer, the sum of the rounds' luck need not be near normal.
FALSE_ALARMS = 1e-4  # The chance that an honest record raises any alarm in one report.
HISTORY_POINTS_MAX = 240

Judgement = Literal["too_few", "inside", "outside", "alarm"]


class Sample(NamedTuple):
    """One settled round, over all its bettors."""

    bets: int
    first_stakes: int
    staked: int
    paid: int
    theory: Theory
    is_client_seeded: bool


def judgement(chance: float | None, tests: int) -> Judgement:
    """Judge one of a report's `tests` by the chance that luck gives so large a deviation."""
    if chance is None:
        return "too_few"
    if chance < FALSE_ALARMS / tests:
        return "alarm"
    return "outside" if chance < 0.05 else "inside"


def judgement_of_few(chance: float, tests: int) -> Judgement:
    """Judge a small sample, which can show a gross bias but never that there is none."""
    found = judgement(chance, tests)
    return "too_few" if found == "inside" else found


def normal_tail(errors: float) -> float:
    """Return the chance of at least so many standard errors, on either side."""
    return erfc(abs(errors) / sqrt(2))


@dataclass(slots=True)
class Returns:
    rounds: int = 0
    bets: int = 0
    first_stakes: int = 0
    staked: int = 0
    paid: int = 0
    gains: Gains = field(default_factory=lambda: dict.fromkeys(CAUSES, 0.0))
    decisions: int = 0
    expired: int = 0
    unseeded: int = 0
    _growth: list[float] = field(default_factory=list)
    _luck_squares: float = 0
    _size_squares: int = 0
    _size_fourths: int = 0

    def add(self, sample: Sample) -> None:
        self.rounds += 1
        self.bets += sample.bets
        self.first_stakes += sample.first_stakes
        self.staked += sample.staked
        self.paid += sample.paid
        theory = sample.theory
        self.decisions += theory.decisions
        self.expired += theory.expired
        self.unseeded += not sample.is_client_seeded
        self._growth = [a + b for a, b in zip_longest(self._growth, theory.growth, fillvalue=0)]
        for cause, gain in theory.gains.items():
            self.gains[cause] += gain
        self._luck_squares += (sample.paid - sample.staked - sum(theory.gains.values())) ** 2
        self._size_squares += sample.first_stakes**2
        self._size_fourths += sample.first_stakes**4

    @property
    def theoretical_paid(self) -> float:
        return self.staked + sum(self.gains.values())

    @property
    def effective_rounds(self) -> int:
        """How many rounds of equal stakes these are worth: near 1 if one round dwarfs the rest."""
        return self._size_squares**2 // (self._size_fourths or 1)

    @property
    def standard_error(self) -> float | None:
        """The standard error of `paid`, or None if the sample is too small to have one."""
        if self.effective_rounds < EFFECTIVE_ROUNDS_MIN or not self._luck_squares:
            return None
        return sqrt(self._luck_squares)

    def percentages(self) -> Json:
        error = self.standard_error
        return {
            "rounds": self.rounds,
            "actual_percent": self._percent(self.paid),
            "theoretical_percent": self._percent(self.theoretical_paid),
            "band_percent": self._percent(BAND_ERRORS * error) if error else None,
        }

    def summary(self, tests: int) -> Json:
        error = self.standard_error
        apart = (self.paid - self.theoretical_paid) / error if error else None
        bound = chance_at_most(self._growth)
        return self.percentages() | {
            "effective_rounds": self.effective_rounds,
            "bets": self.bets,
            "first_stakes": self.first_stakes,
            "staked": self.staked,
            "paid": self.paid,
            "theoretical_paid": round(self.theoretical_paid),
            "theoretical_gain_by_cause": {cause: round(gain) for cause, gain in self.gains.items()},
            "standard_errors_apart": None if apart is None else round(apart, 2),
            "chance_at_most": float(f"{bound:.4g}") if apart is None else None,
            "judgement": (
                judgement_of_few(bound, tests)
                if apart is None
                else judgement(normal_tail(apart), tests)
            ),
            "decisions": self.decisions,
            "expired": self.expired,
            "expired_percent": round(100 * self.expired / (self.decisions or 1), 4),
            "unstirred_rounds": self.unseeded,
        }

    def _percent(self, money: float) -> float:
        return round(100 * money / self.staked, 4)


class ReturnHistory:
    """The return so far, at evenly spaced points whose number does not grow with the rounds."""

    def __init__(self) -> None:
        self._points: list[Json] = []
        self._stride = 1

    def note(self, returns: Returns) -> None:
        if returns.rounds % self._stride == 0:
            self._points.append(returns.percentages())
            if len(self._points) == HISTORY_POINTS_MAX:
                self._points, self._stride = self._points[1::2], 2 * self._stride

    def up_to(self, returns: Returns) -> list[Json]:
        return self._points + ([returns.percentages()] if returns.rounds % self._stride else [])
