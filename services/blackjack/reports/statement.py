"""One player's statement: each round's money, and who made each decision. It names no one else.

Rounds wait in a temporary database on disk. So memory stays the same however many there are, and
they come out in order of time although a topic gives them partition by partition.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from typing import assert_never

import orjson

from blackjack.audit.event_types import OUTSIDE_PLAY
from blackjack.record.events import player_of
from blackjack.record.gate import typed
from blackjack.record.period import Period, time_of
from blackjack.record.rounds import RecordedRound, RoundGatherer
from blackjack.record.scratch import Scratch
from blackjack.reports.money import (
    NO_CURRENCY,
    as_currency,
    at_end_of,
    at_start_of,
    currency_of,
    money_brought,
    money_sent,
    money_staked,
    open_money,
)
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.fields import Json
from blackjack_contracts.game.cards import DEALER
from blackjack_contracts.rules import RULES

_TOTALS = (
    *("rounds", "staked", "paid", "void_rounds", "refunded", "open_rounds", "in_open_rounds"),
    *("open_rounds_at_start", "in_open_rounds_at_start"),
)
_LINE = ("ref", "kind", "hand", "stake", "outcome", "payout")
_NO_ANSWERS = ("table_shown", "command_repeated")
_NO_PLAY: Json = {"staked": 0, "paid": 0, "hands": {}} | {
    name: [] for name in ("decisions", "lines", "cancelled", "refused")
}

_KEY = "name, round_id, ref, kind"  # An id is unique only in its round.
_IS_KEY = f"({_KEY}) = (?, ?, ?, ?)"


class Statement:
    def __init__(self, player: str, period: Period) -> None:
        self._player, self._period = player, period
        self._gatherer, self._stale = RoundGatherer(), StaleCommands(period)
        self._totals: dict[str, Counter[str]] = defaultdict(Counter)
        self._decisions: Counter[str] = Counter()
        self._is_known = False
        self._arrivals = count()
        self._listed = Scratch("listed (time, arrival, entry, PRIMARY KEY (time, arrival))")
        # Every round has a row, since a late command may name any. A listed round's heading is
        # null.
        self._headings = Scratch("headings (name, id, heading, PRIMARY KEY (name, id))")

    def take(self, event: Json, line: bytes) -> None:
        if player_of(event) == self._player:
            self._is_known = True
            if event["type"] not in _NO_ANSWERS:
                self._stale.take(event)
        for round_ in self._gatherer.take(event, line):
            self._add(round_)

    def finish(self) -> Json:
        """Return the statement, except for its lists of rounds."""
        while self._gatherer.open:
            self._add(self._gatherer.open.popitem()[1])
        for named in self._stale.rounds_named():
            if (found := self._heading_of(*named)) and found[0]:
                self._list(orjson.loads(found[0]) | _NO_PLAY)
        return {
            "player": self._player,
            "is_in_record": self._is_known,
            "totals": [
                {"currency": code} | {name: sums[name] for name in _TOTALS}
                for code, sums in sorted(self._totals.items())
            ],
            "decisions": {by: self._decisions[by] for by in ("player", "chart", "expiry", "rule")},
        }

    def rounds(self) -> Iterator[Json]:
        for (stored,) in self._listed.rows("SELECT entry FROM listed ORDER BY time, arrival"):
            entry = orjson.loads(stored)
            refused = entry["refused"] + self._stale.naming(entry["table"], entry["round_id"])
            refused.sort(key=lambda each: time_of(each["time"]))
            yield entry | {"refused": _in_currency(refused, entry["currency"])}

    def unknown_rounds(self) -> Iterator[Json]:
        """Yield the rounds that refused commands named, and that the record does not hold."""
        for table, round_id in self._stale.rounds_named():
            if not self._heading_of(table, round_id):
                config = self._gatherer.config.get(table)
                is_plain = config and not config["rules"].get("currencies")
                currency = config["currency"] if config and is_plain else NO_CURRENCY
                refused = _in_currency(self._stale.naming(table, round_id), currency)
                yield {"table": table, "round_id": round_id, "refused": refused}

    def _add(self, whole: RecordedRound) -> None:
        if before := at_start_of(self._period, whole):
            self._add_open_at_start(before)
        round_ = at_end_of(self._period, whole)
        entry = _heading(round_ or whole, self._player, self._period)
        heading: bytes | None = orjson.dumps(entry)
        if round_ and round_.has_player(self._player):
            entry |= _play(round_, self._player, self._period)
            if entry["staked"] or round_.time in self._period:
                self._list(entry)
                heading = None
        self._headings.run("REPLACE INTO headings VALUES (?, ?, ?)", whole.table, whole.id, heading)

    def _add_open_at_start(self, round_: RecordedRound) -> None:
        if staked := open_money(round_).get(self._player):
            sums = {"open_rounds_at_start": 1, "in_open_rounds_at_start": staked}
            self._totals[currency_of(round_, self._player)].update(sums)

    def _list(self, entry: Json) -> None:
        row = time_of(entry["time"]), next(self._arrivals), orjson.dumps(entry)
        self._listed.run("INSERT INTO listed VALUES (?, ?, ?)", *row)
        self._decisions.update(decision["by"] for decision in entry["decisions"])
        staked, paid = entry["staked"], entry["paid"]
        sums = {
            "settled": {"rounds": 1, "staked": staked, "paid": paid},
            "void": {"void_rounds": 1, "refunded": paid},
            "open": {"open_rounds": 1, "in_open_rounds": staked},
        }
        if staked:
            self._totals[entry["currency"]].update(sums[entry["status"]])

    def _heading_of(self, table: str, round_id: str) -> tuple[bytes | None] | None:
        select = "SELECT heading FROM headings WHERE name = ? AND id = ?"
        found: tuple[bytes | None] | None = self._headings.run(select, table, round_id)
        return found


def _in_currency(refused: list[Json], currency: str) -> list[Json]:
    return [each | {"currency": each["currency"] or currency} for each in refused]


def _heading(round_: RecordedRound, player: str, period: Period) -> Json:
    return {
        "time": period.iso(round_.time),
        "table": round_.table,
        "round": round_.number,
        "round_id": round_.id,
        "mode": round_.config["mode"] if round_.config else None,
        "on_silence": _on_silence(round_.config),
        "currency": currency_of(round_, player),
        "status": (round_.ended or {}).get("outcome", "open"),
        "void_reason": _void_reason(round_),
    }


def _on_silence(config: Json | None) -> object:
    """Return the rule that played an expired turn, or None if the game is live or unknown."""
    rule = RULES["on_silence"]
    if config is None or config["mode"] not in rule.modes:
        return None
    return config["rules"].get("on_silence", rule.if_absent)


def _void_reason(round_: RecordedRound) -> str | None:
    """Say why a round is void, but not in an operator's words, which may name other bettors."""
    if not round_.ended or round_.ended["outcome"] != "void":
        return None
    cause: Json = next(
        (each["command"] for each in reversed(round_.events) if each.get("command")), {}
    )
    if cause.get("type") == "void_round":
        return "voided by an operator"
    if round_.of("table_closing"):
        return "the table closed"
    # Without the round's start, a `table_closing` with an operator's words may be cut off.
    return round_.ended.get("reason") if round_.opened else None


def _play(round_: RecordedRound, player: str, period: Period) -> Json:
    own = [event for event in round_.events if player_of(event) == player]
    settled = [event for event in own if event["type"] == "player_settled"]
    decisions = [
        {"time": period.iso(event["time"]), "hand": hand, "window": window, "choice": choice}
        | {"by": by, "by_platform": by != "player"}
        for event, view in round_.replay()
        for hand, window, choice, by in _decisions(typed(event), view, player)
    ]
    currency = currency_of(round_, player)
    bets = {each["bet"]: each.get("command") or {} for each in own if each["type"] == "bet_placed"}
    play = {
        "staked": sum(each["staked"] for each in settled) if settled else money_staked(own),
        "paid": sum(each["payout"] for each in settled),
        "hands": _hands(round_.view(), player),
        "decisions": decisions,
        "lines": [{name: line[name] for name in _LINE} for s in settled for line in s["lines"]],
        "cancelled": [
            {"ref": event["bet"], "amount": -money_brought(typed(event))}
            | _other_currency(bets.get(event["bet"], {}), currency)
            for event in own
            if event["type"] == "bet_cancelled"
        ],
        "refused": [refusal(each, period) for each in own if each["type"] == "command_rejected"],
    }
    meta = settled[0].get("meta") if settled else None
    return play | {"meta": meta} if meta else play


def _other_currency(bet: Json, currency: str) -> Json:
    code = bet.get("currency", currency)
    return {"currency": code} if isinstance(code, str) and code != currency else {}


def _hands(view: RoundView, player: str) -> Json:
    """Return the hands that the player has money on, and the dealer's."""
    held = sorted(name for name in view.hands if view.stake_on(player, name))
    hands = [view.hand(name) for name in (*held, DEALER) if player in view.wagers]
    return {hand.name: {"cards": hand.cards, "total": hand.total} for hand in hands if hand.cards}


def _decisions(
    event: StoredEvent, view: RoundView, player: str
) -> list[tuple[str, str | None, str, str]]:
    """Return what the event decides for the player: the hand, window, choice and who made it."""
    window = view.window.kind if view.window else None
    match event["type"]:
        case "action_taken":
            if event["player"] == player:
                return [(event["hand"], window, event["action"], "player")]
        case "window_closed":
            if window != "turn":  # After a turn, `hand_moved` shows what silence led to.
                silent = [hand for who, hand in view.unanswered() if who == player]
                return [(hand, window, "decline", "expiry") for hand in silent]
        case "hand_moved":
            if event["by"] != "player" and view.stake_on(player, event["hand"]):
                return [(event["hand"], None, event["move"], event["by"])]
        case "bet_placed" | "bet_cancelled" | "window_opened" | "card_dealt" | "player_settled":
            pass
        case _ if event["type"] in OUTSIDE_PLAY:
            pass
        case _:
            assert_never(event)
    return []


def refusal(event: Json, period: Period) -> Json:
    """Describe a refused command. Only a bet names its currency, so the caller fills in others."""
    command = event.get("command") or {}
    is_late = command.get("round_id") != event.get("round_id")
    return {
        "ref": event["cause"],
        "command": str(command.get("type")),
        # A stale command of 0.1.0 has no reason.
        "reason": event.get("reason") or ("round_over" if is_late else "quota"),
        "time": period.iso(event["time"]),
        "amount": money_sent(command),
        "currency": as_currency(command.get("currency")),
    }


class StaleCommands:
    """A player's stale commands, which the record has after the round that they named.

    Each is kept once, however often it was sent. They are on the disk, since they have no quota.
    """

    def __init__(self, period: Period) -> None:
        self._period = period
        self._disk = Scratch(f"stale ({_KEY}, seq, entry, PRIMARY KEY ({_KEY}))")
        self._answered = Scratch(f"answered ({_KEY}, PRIMARY KEY ({_KEY}))")

    def take(self, event: Json) -> None:
        """Take an event that is about the player."""
        if not (command := event.get("command")):
            return
        named = (event["table"], str(command.get("round_id")))
        key = (*named, event["cause"], str(command.get("type")))
        # A stale copy of a command that had an answer is no refusal.
        if event["type"] != "command_stale":
            self._answered.run("REPLACE INTO answered VALUES (?, ?, ?, ?)", *key)
            self._disk.run(f"DELETE FROM stale WHERE {_IS_KEY}", *key)
        elif event["time"] in self._period and not self._answered.run(
            f"SELECT 1 FROM answered WHERE {_IS_KEY}", *key
        ):
            entry = orjson.dumps(refusal(event, self._period))
            insert = "INSERT OR IGNORE INTO stale VALUES (?, ?, ?, ?, ?, ?)"
            self._disk.run(insert, *key, event["seq"], entry)

    def rounds_named(self) -> Iterator[tuple[str, str]]:
        """Yield the table and round id that each stale command named, without repeats."""
        return self._disk.rows("SELECT DISTINCT name, round_id FROM stale")

    def naming(self, table: str, round_id: str) -> list[Json]:
        select = "SELECT entry FROM stale WHERE name = ? AND round_id = ? ORDER BY seq"
        return [orjson.loads(entry) for (entry,) in self._disk.rows(select, table, round_id)]
