"""The rows by which commands, bets and seeds are looked up. They follow from the events alone.

The projector and the migration both make them here, so an upgraded database equals a rebuilt one.
"""

from dataclasses import dataclass, field
from hashlib import sha256
from operator import add
from typing import Any

from blackjack_contracts.fields import Json

DAY_MS = 86_400_000

# An id may be answered again: after a quota, or if its sender used it twice. The answer of the
# greatest weight counts, the first among equals, and a command_repeated never does.
_WEIGHTS = {"command_stale": 0, "table_shown": 1, "window_closed": 1, "command_rejected": 2}
_ACCEPTED = 3

# Besides these, `Lookups.take` needs only the events that have a `command`.
LOOKED_UP_TYPES = frozenset({"round_opened", "round_ended", "player_settled", "bet_cancelled"})


@dataclass(slots=True)
class Lookups:
    """The rows to write for some events. Each is a dictionary by the names of its columns."""

    commands: list[Json] = field(default_factory=list)
    late_commands: list[Json] = field(default_factory=list)
    seeds: list[Json] = field(default_factory=list)
    bet_meta: list[Json] = field(default_factory=list)
    unplayed: list[Json] = field(default_factory=list)
    # By player, day and currency, the sums of `as_totals`.
    totals: dict[tuple[str, int, str], list[int]] = field(default_factory=dict)
    # By player and table. A bet that also ends among these events is never written.
    open_bets: dict[tuple[str, str], Json] = field(default_factory=dict)
    # The open bets that are stored already, and have now ended in these two ways.
    settled_bets: list[Json] = field(default_factory=list)
    cancelled_bets: list[Json] = field(default_factory=list)

    def take(self, event: Any) -> None:
        kind = event["type"]
        if "command" in event and kind != "command_repeated":
            self._note_answer(event, event["command"] or {})
        if kind == "player_settled":
            self._settle(event)
        elif kind == "round_opened":
            self._note_seed(event, bytes.fromhex(event["commitment"]))
        elif kind == "round_ended" and event.get("seed"):
            self._note_seed(event, sha256(bytes.fromhex(event["seed"])).digest())
        elif kind == "bet_cancelled" and (bet := self._close(event, self.cancelled_bets)):
            self.unplayed += unplayed_rows(bet)

    def _note_answer(self, event: Json, command: Json) -> None:
        kind, player = event["type"], command.get("player")
        row = {
            "command_id": event["cause"],
            "table_id": event["table"],
            "seq": event["seq"],
            "weight": _WEIGHTS.get(kind, _ACCEPTED),
            "player": player if type(player) is str else None,
        }
        self.commands.append(row)
        if not row["player"]:
            return
        if command.get("type") == "withdraw":  # The command that it names may never come.
            term = withdrawn_term(command.get("ref", ""))
            self.unplayed.append(row | {"term": term, "time": event["time"]})
        if kind == "bet_placed":
            self.open_bets[row["player"], event["table"]] = row | _searchable(event, command)
        elif kind in ("command_rejected", "command_stale", "bet_withdrawn"):
            self.unplayed += unplayed_rows(row | _searchable(event, command))
            named = command.get("round_id")
            if kind == "command_stale" and named and named != event.get("round_id"):
                self.late_commands.append(row | {"round_id": named})

    def _settle(self, event: Json) -> None:
        self._close(event, self.settled_bets)
        day = (event["player"], event["time"] // DAY_MS, event["currency"])
        is_void = any(line["outcome"] == "void" for line in event["lines"])
        more = as_totals(1, event["staked"], event["payout"], is_void=is_void)
        self.totals[day] = list(map(add, self.totals[day], more)) if day in self.totals else more
        if meta := event.get("meta"):
            bet = {name: event[name] for name in ("time", "round", "player")}
            bet["table_id"] = event["table"]
            self.bet_meta += [bet | {"pair": f"{key}:{value}"} for key, value in meta.items()]

    def _close(self, event: Json, stored: list[Json]) -> Json | None:
        bet = self.open_bets.pop((event["player"], event["table"]), None)
        if bet is None:
            stored.append({"player": event["player"], "table_id": event["table"]})
        return bet

    def _note_seed(self, event: Json, commitment: bytes) -> None:
        round_ = {"table_id": event["table"], "round": event["round"], "time": event["time"]}
        self.seeds.append(round_ | {"commitment": commitment})


def as_totals(rounds: int, staked: int, payout: int, *, is_void: bool) -> list[int]:
    """The numbers of a row of `daily_totals`. As in the reports, void rounds are counted apart."""
    return [0, 0, 0, rounds, payout] if is_void else [rounds, staked, payout, 0, 0]


def _searchable(event: Json, command: Json) -> Json:
    """No pair holds a line feed, so one stands before and after each."""
    meta = command.get("meta") if command.get("type") == "place_bet" else None
    pairs = [f"\n{key}:{value}\n" for key, value in meta.items()] if type(meta) is dict else ()
    return {"time": event["time"], "pairs": "".join(pairs)}


def player_term(player: str) -> str:
    """What stands for a player among the pairs of `meta`, none of which has an empty key."""
    return f":{player}"


def withdrawn_term(ref: str) -> str:
    """What stands for the id that a withdrawal names. No pair or player's term begins like it."""
    return f"-{ref}"


def unplayed_rows(command: Json) -> list[Json]:
    """One row for the command's player, and one for each pair of a bet's `meta`."""
    terms = [player_term(command["player"]), *filter(None, command["pairs"].split("\n"))]
    return [command | {"term": term} for term in terms]
