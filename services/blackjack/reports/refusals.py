"""A player's refused commands. A stale one stands in the record after the round that it named."""

from collections.abc import Iterator

import orjson

from blackjack.record.period import Period
from blackjack.record.scratch import Scratch
from blackjack.reports.money import as_currency, money_sent
from blackjack_contracts.fields import Json

_KEY = "name, round_id, ref, kind"  # An id is unique only in its round.
_IS_KEY = f"({_KEY}) = (?, ?, ?, ?)"


def refusal(event: Json, period: Period) -> Json:
    """Only a bet names its currency. For the rest, `currency` is that of the player's round."""
    command = event.get("command") or {}
    is_late = command.get("round_id") != event.get("round_id")
    return {
        "ref": event["cause"],
        "command": str(command.get("type")),
        "reason": event.get("reason") or ("round_over" if is_late else "quota"),  # As in 0.1.0.
        "time": period.iso(event["time"]),
        "amount": money_sent(command),
        "currency": as_currency(command.get("currency")),
    }


class StaleCommands:
    """Each once, however often it was sent. They wait on the disk, since they have no quota."""

    def __init__(self, period: Period) -> None:
        self._period = period
        self._disk = Scratch(f"stale ({_KEY}, seq, entry, PRIMARY KEY ({_KEY}))")
        self._answered = Scratch(f"answered ({_KEY}, PRIMARY KEY ({_KEY}))")

    def take(self, event: Json) -> None:
        """An event that is about the player."""
        if not (command := event.get("command")):
            return
        named = (event["table"], str(command.get("round_id")))
        key = (*named, event["cause"], str(command.get("type")))
        if event["type"] != "command_stale":  # Then a stale copy is no refusal.
            self._answered.run("REPLACE INTO answered VALUES (?, ?, ?, ?)", *key)
            self._disk.run(f"DELETE FROM stale WHERE {_IS_KEY}", *key)
        elif event["time"] in self._period and not self._answered.run(
            f"SELECT 1 FROM answered WHERE {_IS_KEY}", *key
        ):
            entry = orjson.dumps(refusal(event, self._period))
            insert = "INSERT OR IGNORE INTO stale VALUES (?, ?, ?, ?, ?, ?)"
            self._disk.run(insert, *key, event["seq"], entry)

    def rounds_named(self) -> Iterator[tuple[str, str]]:
        """Each table and round id."""
        return self._disk.rows("SELECT DISTINCT name, round_id FROM stale")

    def naming(self, table: str, round_id: str) -> list[Json]:
        select = "SELECT entry FROM stale WHERE name = ? AND round_id = ? ORDER BY seq"
        return [orjson.loads(entry) for (entry,) in self._disk.rows(select, table, round_id)]
