"""One currency's money. Different currencies are never added up."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from math import sqrt

from blackjack.reports.returns.incidents import Listing
from blackjack.reports.returns.statistics import (
    ReturnHistory,
    Returns,
    Sample,
    judgement,
    judgement_of_few,
    normal_tail,
)
from blackjack.reports.returns.theory import VoidWorth
from blackjack_contracts.fields import Json

LARGEST_WINS = 10  # So many are listed when no threshold is given.

DEALT_VOIDS_MIN = 25  # Fewer can hardly raise the alarm, whatever their cards.


@dataclass(slots=True)
class Apart:
    """The sums of rounds that are left out of the return to player."""

    rounds: int = 0
    staked: int = 0
    paid: int = 0

    def add(self, staked: int, paid: int = 0) -> None:
        self.rounds += 1
        self.staked += staked
        self.paid += paid


class Account:
    def __init__(self, currency: str, large_win: int | None, limit: int) -> None:
        self.currency, self.large_win = currency, large_win
        self.wins = Listing(limit if large_win else min(limit, LARGEST_WINS))
        self.void, self.open, self.incomplete = Apart(), Apart(), Apart()
        self.open_at_start, self.void_luck = Apart(), VoidLuck()
        self._total, self._history = Returns(), ReturnHistory()
        self._by_rules: dict[str, Returns] = defaultdict(Returns)
        self._by_table: dict[tuple[str, str], Returns] = defaultdict(Returns)
        self._by_meta: dict[str, dict[str | None, Returns]] = {}  # By key, and then by value.
        self._limit = limit

    def add(self, sample: Sample, table: str, rules_id: str) -> None:
        for returns in (self._total, self._by_rules[rules_id], self._by_table[table, rules_id]):
            returns.add(sample)
        self._history.note(self._total)

    def add_by_meta(self, sample: Sample, key: str, value: str) -> None:
        """Add a sample under its meta value.

        Each bet may have a value of its own, so values past the limit are summed under None.
        """
        by_value = self._by_meta.setdefault(key, defaultdict(Returns))
        has_room = value in by_value or len(by_value) < self._limit
        by_value[value if has_room else None].add(sample)

    @property
    def tests(self) -> int:
        """The number of statistical tests here. The alarm's threshold allows for it."""
        parts = len(self._by_rules) + len(self._by_table) + sum(map(len, self._by_meta.values()))
        return 1 + parts + bool(self.void_luck.dealt)

    def summary(self, tests: int) -> Json:
        by_meta = [
            {"key": key, "value": value} | by_value[value].summary(tests)
            for key, by_value in self._by_meta.items()
            for value in sorted(by_value, key=lambda value: (value is None, value))
        ]
        return ({"by_meta": by_meta} if by_meta else {}) | {
            "currency": self.currency,
            "total": self._total.summary(tests) if self._total.rounds else None,
            "by_rules": [
                {"rules_id": rules_id} | returns.summary(tests)
                for rules_id, returns in sorted(self._by_rules.items())
            ],
            "by_table": [
                {"table": table, "rules_id": rules_id} | returns.summary(tests)
                for (table, rules_id), returns in sorted(self._by_table.items())
            ],
            "history": self._history.up_to(self._total),
            "void": asdict(self.void) | self.void_luck.summary(tests),
            "open_at_start": asdict(self.open_at_start),
            "open": asdict(self.open),
            "incomplete": asdict(self.incomplete),
            "large_wins": {"threshold": self.large_win} | self.wins.summary(),
        }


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
    """What the voids took from the players, and whether they fell on the cards by chance.

    A void that is blind to the cards finds them as often good as bad, so its luck has mean zero.
    """

    def __init__(self) -> None:
        self.dealt = self._unvalued = 0
        self._worth = 0.0
        # Luck is summed twice. In money, one large void could hide many small ones. In stakes, many
        # small ones could hide a large one.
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
            "judgement": judge(2 * normal_tail(errors), tests),  # The larger of two was taken.
        }
