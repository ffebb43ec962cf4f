"""One player's statement: each round's money, and who made each decision. It names no one else.

Rounds wait in a temporary database on disk. So memory stays the same however many there are, and
they come out in order of time although a topic gives them partition by partition.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator

import orjson

from blackjack.engine.state import DEALER
from blackjack.log.events import player_of
from blackjack.log.period import Period
from blackjack.log.rounds import RecordedRound, RoundGatherer
from blackjack.reports.money import at_end_of, currency_of, money_brought
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.fields import Json

_TOTALS = ("rounds", "staked", "paid", "void_rounds", "refunded", "open_rounds", "in_open_rounds")
_LINE = ("ref", "kind", "hand", "stake", "outcome", "payout")


class Statement:
    def __init__(self, player: str, period: Period) -> None:
        self._player, self._period = player, period
        self._gatherer = RoundGatherer()
        self._totals: dict[str, Counter[str]] = defaultdict(Counter)
        self._decisions: Counter[str] = Counter()
        self._is_known = False
        self._spool = sqlite3.connect("")
        self._spool.execute("create table rounds (time, entry)")

    def close(self) -> None:
        self._spool.close()

    def take(self, event: Json, line: bytes) -> None:
        for round_ in self._gatherer.take(event, line):
            self._add(round_)

    def finish(self) -> Json:
        """All but the rounds."""
        while self._gatherer.open:
            self._add(self._gatherer.open.popitem()[1])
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
        for (entry,) in self._spool.execute("select entry from rounds order by time, rowid"):
            yield orjson.loads(entry)

    def _add(self, whole: RecordedRound) -> None:
        if not whole.has_player(self._player):
            return
        self._is_known = True
        round_ = at_end_of(self._period, whole)
        if round_ is None or not round_.has_player(self._player):
            return
        entry = _entry(round_, self._player, self._period)
        if not (entry["staked"] or round_.time in self._period):
            return
        self._spool.execute("insert into rounds values (?, ?)", (round_.time, orjson.dumps(entry)))
        self._decisions.update(decision["by"] for decision in entry["decisions"])
        staked, paid = entry["staked"], entry["paid"]
        sums = {
            "settled": {"rounds": 1, "staked": staked, "paid": paid},
            "void": {"void_rounds": 1, "refunded": paid},
            "open": {"open_rounds": 1, "in_open_rounds": staked},
        }
        if staked:
            self._totals[entry["currency"]].update(sums[entry["status"]])


def _entry(round_: RecordedRound, player: str, period: Period) -> Json:
    own = [event for event in round_.events if player_of(event) == player]
    settled = [event for event in own if event["type"] == "player_settled"]
    decisions = [
        {"time": period.iso(event["time"]), "hand": hand, "window": window, "choice": choice}
        | {"by": by, "by_platform": by != "player"}
        for event, view in round_.replay()
        for hand, window, choice, by in _decisions(event, view, player)
    ]
    ended = round_.ended or {}
    currency = currency_of(round_, player)
    bets = {each["bet"]: each.get("command") or {} for each in own if each["type"] == "bet_placed"}
    entry = {
        "time": period.iso(round_.time),
        "table": round_.table,
        "round": round_.number,
        "round_id": round_.id,
        "mode": round_.config["mode"] if round_.config else None,
        "currency": currency,
        "status": ended.get("outcome", "open"),
        "void_reason": ended.get("reason"),
        "staked": sum([each["staked"] for each in settled] or map(money_brought, own)),
        "paid": sum(each["payout"] for each in settled),
        "hands": _hands(round_.view(), player),
        "decisions": decisions,
        "lines": [{name: line[name] for name in _LINE} for s in settled for line in s["lines"]],
        "cancelled": [
            {"ref": event["bet"], "amount": -money_brought(event)}
            | _other_currency(bets.get(event["bet"], {}), currency)
            for event in own
            if event["type"] == "bet_cancelled"
        ],
        "refused": [
            {
                "ref": event["cause"],
                "command": str((event.get("command") or {}).get("type")),
                "reason": event["reason"],
            }
            for event in own
            if event["type"] == "command_rejected"
        ],
    }
    meta = settled[0].get("meta") if settled else None
    return entry | {"meta": meta} if meta else entry


def _other_currency(bet: Json, currency: str) -> Json:
    code = bet.get("currency", currency)
    return {"currency": code} if isinstance(code, str) and code != currency else {}


def _hands(view: RoundView, player: str) -> Json:
    """Those that the player has money on, and the dealer's."""
    held = sorted(name for name in view.hands if view.stake_on(player, name))
    hands = [view.hand(name) for name in (*held, DEALER) if player in view.wagers]
    return {hand.name: {"cards": hand.cards, "total": hand.total} for hand in hands if hand.cards}


def _decisions(event: Json, view: RoundView, player: str) -> list[tuple[str, str | None, str, str]]:
    """What the event decides for the player: each hand, kind of window, choice, and who made it."""
    window = view.window.kind if view.window else None
    match event["type"]:
        case "action_taken" if event["player"] == player:
            return [(event["hand"], window, event["action"], "player")]
        case "window_closed" if window != "turn":  # There, a move follows.
            silent = [hand for who, hand in view.unanswered() if who == player]
            return [(hand, window, "decline", "expiry") for hand in silent]
        case "hand_moved" if event["by"] != "player" and view.stake_on(player, event["hand"]):
            return [(event["hand"], None, event["move"], event["by"])]
    return []
