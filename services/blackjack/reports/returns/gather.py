"""One pass over a record. It holds a round and some sums for each table, and capped lists."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from blackjack.audit.fairness import is_client_seeded
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.gate import typed
from blackjack.record.period import Period
from blackjack.record.rounds import RecordedRound, RoundGatherer
from blackjack.reports.money import (
    at_end_of,
    at_start_of,
    by_currency,
    currency_of,
    meta_of,
    open_money,
)
from blackjack.reports.returns.accounts import Account
from blackjack.reports.returns.incidents import Incidents
from blackjack.reports.returns.statistics import Sample
from blackjack.reports.returns.theory import HOUSE_EDGES, decks_of, theory_of, worth_of_void
from blackjack.reports.returns.uniformity import Uniformity
from blackjack.reports.revenue import Revenue
from blackjack_contracts.fields import Json


class Report:
    def __init__(
        self,
        period: Period,
        limit: int,
        *,
        tables: Collection[str] = (),
        large_win: Callable[[str], int | None] = lambda _: None,
        meta_keys: Sequence[str] = (),
    ) -> None:
        """`limit` is each list's length, and `large_win` gives a currency's threshold."""
        self._period, self._limit, self._large_win = period, limit, large_win
        self._meta_keys = list(dict.fromkeys(meta_keys))
        self._tables, self.tables_unseen = frozenset(tables), set(tables)
        self._gatherer, self._incidents = RoundGatherer(), Incidents(period, limit)
        self._accounts: dict[str, Account] = {}
        self._rules: dict[str, Json] = {}
        self._cards = Uniformity()
        self.revenue = Revenue(period, self._meta_keys)
        self._span: tuple[int, int] | None = None

    def take(self, event: Json, line: bytes) -> None:
        table = event["table"]
        if self._tables and table not in self._tables:
            return
        self.tables_unseen.discard(table)
        if not is_gap_marker(event):
            self._incidents.take(typed(event), self._gatherer.config.get(table))
            if (time := event["time"]) in self._period:
                first, last = self._span or (time, time)
                self._span = min(first, time), max(last, time)
        for round_ in self._gatherer.take(event, line):
            self._add(round_)

    def finish(self) -> Json:
        while self._gatherer.open:
            self._add(self._gatherer.open.popitem()[1])
        tests = 1 + sum(account.tests for account in self._accounts.values())
        return {
            "tables": sorted(self._tables) or None,
            "meta_key": next(iter(self._meta_keys), None),
            "meta_keys": self._meta_keys,
            "first_event": self._span and self._period.iso(self._span[0]),
            "last_event": self._span and self._period.iso(self._span[1]),
            "currencies": [
                account.summary(tests) | {"revenue": self.revenue.summary(code, self._limit)}
                for code, account in sorted(self._accounts.items())
            ],
            "rules": dict(sorted(self._rules.items())),
            **self._incidents.summary(),
            "cards": self._cards.summary(tests),
        }

    def _add(self, whole: RecordedRound) -> None:
        if before := at_start_of(self._period, whole):
            self._add_open(before, at_start=True)
        if (round_ := at_end_of(self._period, whole)) is None:
            return
        if round_.ended is None:
            self._add_open(round_, at_start=False)
            return
        if decks := decks_of(round_):
            self._cards.add([event["card"] for event in round_.of("card_dealt")], decks)
        is_void, is_seeded = round_.ended["outcome"] == "void", is_client_seeded(round_)
        for part in by_currency(round_):
            staked, paid = _totals(part.of("player_settled"))
            if not staked:
                self._incidents.empty_rounds += 1
                continue
            self.revenue.add_ended(part, currency_of(part))
            if is_void:
                self._add_void(part, staked, paid)
            else:
                self._add_settled(part, staked, paid, is_seeded)

    def _add_open(self, round_: RecordedRound, *, at_start: bool) -> None:
        for part in by_currency(round_):
            if money := open_money(part):
                account = self._account(part)
                (account.open_at_start if at_start else account.open).add(sum(money.values()))
                self._incidents.add_open(part, money, at_start=at_start)
                self.revenue.add_open(part, account.currency, money, at_start=at_start)

    def _add_void(self, round_: RecordedRound, staked: int, paid: int) -> None:
        account, value = self._account(round_), worth_of_void(round_)
        account.void.add(staked, paid)
        account.void_luck.add(value, staked)
        self._incidents.add_void(round_, paid, round(value.worth) if value else None)

    def _add_settled(self, round_: RecordedRound, staked: int, paid: int, is_seeded: bool) -> None:
        account, sample = self._account(round_), _sample_of(round_, is_seeded)
        for settlement in round_.of("player_settled"):
            self._add_win(account, round_, settlement)
        if sample is None or round_.config is None:
            account.incomplete.add(staked, paid)
            return
        rules_id = round_.events[0]["rules_id"]
        account.add(sample, round_.table, rules_id)
        for key in self._meta_keys:
            for value, part in round_.parted(partial(meta_of, key=key)).items():
                if (own := _sample_of(part, is_seeded)) and own.staked:
                    account.add_by_meta(own, key, value)
        if rules_id not in self._rules:
            mode, rules = round_.config["mode"], round_.config["rules"]
            edge = round(100 * HOUSE_EDGES[mode][rules["decks"]], 4)
            self._rules[rules_id] = {"mode": mode, "house_edge_percent": edge, "rules": rules}

    def _add_win(self, account: Account, round_: RecordedRound, settlement: Json) -> None:
        won = settlement["payout"] - settlement["staked"]
        if won >= (account.large_win or 1):
            entry = {"time": self._period.iso(round_.time), "table": round_.table}
            entry |= {name: settlement[name] for name in ("round", "player", "staked", "payout")}
            account.wins.add(entry | {"won": won}, round_.time, rank=won)

    def _account(self, round_: RecordedRound) -> Account:
        code = currency_of(round_)
        if code not in self._accounts:
            self._accounts[code] = Account(code, self._large_win(code), self._limit)
        return self._accounts[code]


def _sample_of(round_: RecordedRound, is_seeded: bool) -> Sample | None:
    if (theory := theory_of(round_)) is None:
        return None
    settled = round_.of("player_settled")
    lines = [line for each in settled for line in each["lines"]]
    first_stakes = sum([line["stake"] for line in lines if line["kind"] == "bet"])
    return Sample(len(settled), first_stakes, *_totals(settled), theory, is_seeded)


def _totals(settled: list[Json]) -> tuple[int, int]:
    return sum([each["staked"] for each in settled]), sum([each["payout"] for each in settled])


def alarms_in(report: Json) -> int:
    """Return how many of the report's tests went further than luck explains."""
    tests = [report["cards"]]
    for account in report["currencies"]:
        tests.append(account["void"])
        if account["total"]:
            tests += [account["total"], *account["by_rules"], *account["by_table"]]
            tests += account.get("by_meta", ())
    return sum(test["judgement"] == "alarm" for test in tests)
