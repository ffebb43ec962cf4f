"""Gross gaming revenue: what settled rounds staked, less what they paid.

The sums for each day, table and player wait on the disk, since the players have no limit.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from typing import NamedTuple, TextIO

from blackjack.common.amounts import major_units
from blackjack.record.period import Period
from blackjack.record.rounds import RecordedRound
from blackjack.record.scratch import Scratch
from blackjack.reports.money import meta_of
from blackjack.reports.spreadsheet import write_csv
from blackjack_contracts.fields import Json

FORMAT_VERSION = 1
_KEYS = ("day", "table", "player", "currency")
_MONEY = ("staked", "paid", "revenue", "refunded", "open_at_start", "open_at_end")
COLUMNS = (*_KEYS, "bets", *_MONEY, "revenue_minor", "verification", "v")


class _Sums(NamedTuple):
    bets: int = 0
    staked: int = 0
    paid: int = 0
    refunded: int = 0
    open_at_start: int = 0
    open_at_end: int = 0


_KEY = "day, name, player, currency, meta"  # `meta` is a JSON list, with a value for each key.
_ADD = (
    f"INSERT INTO sums VALUES ({', '.join('?' * (len(_KEYS) + 1 + len(_Sums._fields)))}) "
    f"ON CONFLICT DO UPDATE SET {', '.join(f'{n} = {n} + excluded.{n}' for n in _Sums._fields)}"
)


class Revenue:
    def __init__(self, period: Period, meta_keys: Sequence[str] = ()) -> None:
        self._period, self._meta_keys = period, meta_keys
        self._disk = Scratch(f"sums ({_KEY}, {', '.join(_Sums._fields)}, PRIMARY KEY ({_KEY}))")

    def add_ended(self, round_: RecordedRound, currency: str) -> None:
        day, is_void = self._day(round_.time), round_.events[-1]["outcome"] == "void"
        for each in round_.of("player_settled"):
            staked, paid = each["staked"], each["payout"]
            sums = _Sums(refunded=paid) if is_void else _Sums(1, staked, paid)
            self._disk.run(
                _ADD, day, round_.table, each["player"], currency, self._meta(each), *sums
            )

    def add_open(
        self, round_: RecordedRound, currency: str, money: dict[str, int], *, at_start: bool
    ) -> None:
        """Add the money of an open round, on the period's first or last day.

        If the period has no end, the day is that of the round's last event.
        """
        start, end = self._period.start or 0, self._period.end
        day = self._day(start if at_start else end - 1 if end else max(start, round_.time))
        bets = {bet["player"]: bet for bet in round_.of("bet_placed")}
        for player, amount in money.items():
            meta = self._meta(bets.get(player, {}))
            sums = _Sums(open_at_start=amount) if at_start else _Sums(open_at_end=amount)
            self._disk.run(_ADD, day, round_.table, player, currency, meta, *sums)

    def summary(self, currency: str, players_max: int) -> Json:
        """Sum up one currency. It lists the players with the largest revenue, won or lost."""
        total: Counter[str] = Counter()
        days: dict[str, Counter[str]] = defaultdict(Counter)
        tables: dict[str, Counter[str]] = defaultdict(Counter)

        def players() -> Iterator[Json]:
            rows = self._rows("WHERE currency = ? ORDER BY player", currency)
            for player, own in groupby(rows, lambda row: row[0]["player"]):
                sums: Counter[str] = Counter()
                for key, row in own:
                    for part in (total, sums, days[key["day"]], tables[key["table"]]):
                        part.update(row)
                total["players"] += 1
                yield {"player": player} | sums

        largest = nlargest(players_max, players(), lambda each: abs(each["revenue"]))
        return {
            "total": {name: total[name] for name in ("bets", *_MONEY)},
            "by_day": [{"day": day} | days[day] for day in sorted(days)],
            "by_table": [{"table": table} | tables[table] for table in sorted(tables)],
            "by_player": {"count": total["players"], "listed": largest},
        }

    def write_csv(self, out: TextIO, verification: str) -> None:
        """Write the CSV. Each row says if the record verifies, since a sheet is passed on alone."""
        columns = (*COLUMNS, *(f"meta_{key}" for key in self._meta_keys))
        write_csv(out, columns, self._csv_rows(verification))

    def _csv_rows(self, verification: str) -> Iterator[list[object]]:
        for key, sums in self._rows(f"ORDER BY {_KEY}"):
            money = [major_units(sums[name], key["currency"]) for name in _MONEY]
            yield [
                *(key[name] for name in _KEYS),
                sums["bets"],
                *money,
                sums["revenue"],
                verification,
                FORMAT_VERSION,
                *json.loads(key["meta"]),
            ]

    def _rows(self, clause: str, *values: str) -> Iterator[tuple[dict[str, str], dict[str, int]]]:
        for row in self._disk.rows(f"SELECT * FROM sums {clause}", *values):
            sums = _Sums._make(map(int, row[len(_KEYS) + 1 :]))
            revenue = {"revenue": sums.staked - sums.paid}
            yield dict(zip((*_KEYS, "meta"), row, strict=False)), sums._asdict() | revenue

    def _meta(self, bet: Json) -> str:
        return json.dumps([meta_of(bet, key) for key in self._meta_keys])

    def _day(self, time: int) -> str:
        return self._period.local(time).date().isoformat()
