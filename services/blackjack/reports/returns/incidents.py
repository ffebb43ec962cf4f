"""What a regulator wants to see one by one: voids, open rounds, rule changes and halts."""

from heapq import heappush, heappushpop
from typing import assert_never

from blackjack.audit.event_types import OUTSIDE_LIFECYCLE
from blackjack.record.gate import typed
from blackjack.record.period import Period
from blackjack.record.rounds import RecordedRound
from blackjack.reports.money import currency_of
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.event_data import (
    StoredEvent,
    StoredRulesChanged,
    StoredTableHalted,
    StoredTableOpened,
)
from blackjack_contracts.fields import Json

_ORDERS = tuple(CONTROL_TYPES)  # This is a tuple, since a forged type may be unhashable.


class Listing:
    """A list that counts all its entries, and keeps the highest ranked, and then the earliest."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count = limit, 0
        self._kept: list[tuple[int, int, int, Json]] = []

    def add(self, entry: Json, time: int, rank: int = 0) -> None:
        self._count += 1
        push = heappush if len(self._kept) < self._limit else heappushpop
        push(self._kept, (rank, -time, -self._count, entry))

    def summary(self) -> Json:
        return {"count": self._count, "listed": [kept[-1] for kept in sorted(self._kept)[::-1]]}


class Incidents:
    def __init__(self, period: Period, limit: int) -> None:
        self._period = period
        self._voids, self._open, self._changes, self._halts = (Listing(limit) for _ in range(4))
        self._open_at_start = Listing(limit)
        self.empty_rounds = 0  # Rounds that were called off with no money in them are not voids.
        # Each table's latest command, which caused its events.
        self._commands: dict[str, Json] = {}
        self._halted: dict[str, StoredTableHalted] = {}

    def take(self, event: StoredEvent, config: Json | None) -> None:
        """Take an event. `config` is the table's config just before it."""
        table = event["table"]
        if command := event.get("command"):
            self._commands[table] = command
        match event["type"]:
            case _ if event["type"] in OUTSIDE_LIFECYCLE:
                pass
            case "table_halted":
                self._halted.setdefault(table, event)
            case "table_resumed" | "round_ended":
                self._end_halt(event)
            case "table_opened":
                self._end_halt(event)
                self._list_change(config, event)
            case "rules_changed":
                self._list_change(config, event)
            case "round_opened" | "table_shown" | "table_closing" | "table_closed":
                pass
            case _:
                assert_never(event)

    def add_void(self, round_: RecordedRound, refunded: int, worth: int | None) -> None:
        ended = typed(round_.events[-1])
        entry = self._of_round(round_) | self._order_behind(ended)
        entry |= {
            "reason": ended.get("reason"),
            "bettors": len(round_.of("player_settled")),
            "refunded": refunded,
            "worth": worth,
            "seed_revealed": ended.get("seed") is not None,
        }
        self._voids.add(entry, round_.time)

    def add_open(self, round_: RecordedRound, money: dict[str, int], *, at_start: bool) -> None:
        entry = self._of_round(round_) | {"bettors": len(money), "staked": sum(money.values())}
        (self._open_at_start if at_start else self._open).add(entry, round_.time)

    def summary(self) -> Json:
        while self._halted:
            self._list_halt(self._halted.popitem()[1], None)
        return {
            "voids": self._voids.summary(),
            "empty_rounds": self.empty_rounds,
            "open_rounds_at_start": self._open_at_start.summary(),
            "open_rounds": self._open.summary(),
            "rule_changes": self._changes.summary(),
            "halts": self._halts.summary(),
        }

    def _location(self, event: StoredEvent) -> Json:
        return {"time": self._period.iso(event["time"]), "table": event["table"]}

    def _of_round(self, round_: RecordedRound) -> Json:
        return self._location(typed(round_.events[-1])) | {
            "round": round_.number,
            "round_id": round_.id,
            "currency": currency_of(round_),
            "cards_dealt": len(round_.of("card_dealt")),
        }

    def _order_behind(self, event: StoredEvent) -> Json:
        """Name the operator's command that led to the event. With none, the service acted."""
        command = self._commands.get(event["table"], {})
        if command.get("type") not in _ORDERS:
            return {"command": None, "ordered_by": None}
        by = command.get("by")
        return {"command": command["type"], "ordered_by": by if isinstance(by, str) else None}

    def _list_change(
        self, config: Json | None, opened: StoredTableOpened | StoredRulesChanged
    ) -> None:
        if not config or opened["time"] not in self._period:
            return
        before, after = config["rules"], opened["rules"]
        changes = {
            rule: {"from": before.get(rule), "to": after.get(rule)}
            for rule in sorted(before.keys() | after.keys())
            if before.get(rule) != after.get(rule)
        }
        if changes:
            entry = self._location(opened) | self._order_behind(opened)
            entry |= {"rules_id": opened["rules_id"], "changes": changes}
            self._changes.add(entry, opened["time"])

    def _end_halt(self, event: StoredEvent) -> None:
        if halt := self._halted.pop(event["table"], None):
            self._list_halt(halt, event)

    def _list_halt(self, halt: StoredTableHalted, end: StoredEvent | None) -> None:
        """List the halt if any of it falls in the period."""
        period = self._period
        if period.end is not None and halt["time"] >= period.end:
            return
        if end and period.start is not None and end["time"] < period.start:
            return
        entry = self._location(halt) | {"round": halt.get("round"), "reason": halt["reason"]}
        entry["ended"] = end and {"time": period.iso(end["time"])} | self._order_behind(end)
        self._halts.add(entry, halt["time"])
