"""One player's statement: each round's money, and who made each decision. It names no one else.

Rounds wait in a temporary database on disk. So memory stays the same however many there are, and
they come out in order of time although a topic gives them partition by partition.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator

import orjson

from blackjack.engine.event_data import Json
from blackjack.engine.state import DEALER
from blackjack.log.events import RecordedRound, RoundGatherer, player_of
from blackjack.log.period import Period
from blackjack.reports.money import at_end_of, currency_of, money_brought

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
    story = _Story(player, period)
    for event in round_.events:
        story.take(event)
    ended = round_.ended or {}
    return {
        "time": period.iso(round_.time),
        "table": round_.table,
        "round": round_.number,
        "round_id": round_.id,
        "mode": round_.config["mode"] if round_.config else None,
        "currency": currency_of(round_),
        "status": ended.get("outcome", "open"),
        "void_reason": ended.get("reason"),
        "staked": sum([each["staked"] for each in settled] or map(money_brought, own)),
        "paid": sum(each["payout"] for each in settled),
        "hands": story.hands(),
        "decisions": story.decisions,
        "lines": [{name: line[name] for name in _LINE} for s in settled for line in s["lines"]],
        "cancelled": [
            {"ref": event["bet"], "amount": -money_brought(event)}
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


class _Story:
    """The cards and decisions of the hands that the player has money on."""

    def __init__(self, player: str, period: Period) -> None:
        self._player, self._period = player, period
        self._held: set[str] = set()
        self._hands: dict[str, Json] = {}
        self._window_kind: str | None = None
        self._unanswered: list[str] = []
        self.decisions: list[Json] = []

    def hands(self) -> Json:
        shown = [*sorted(self._held), DEALER] if self._held else []
        return {name: self._hands[name] for name in shown if name in self._hands}

    def take(self, event: Json) -> None:
        is_own = event.get("player") == self._player
        match event["type"]:
            case "bet_placed" if is_own:
                self._held = set(event["stakes"])
            case "bet_cancelled" if is_own:
                self._held = set()
            case "card_dealt":
                cards = self._hands.get(event["hand"], {}).get("cards", [])
                self._hands[event["hand"]] = {
                    "cards": [*cards, event["card"]],
                    "total": event["total"],
                }
            case "window_opened":
                self._window_kind = event["kind"]
                self._unanswered = [hand for hand in event["hands"] if hand in self._held]
            case "action_taken" if is_own:
                self._answered(event)
            case "window_closed" if self._window_kind != "turn":  # There, a move follows.
                for hand in self._unanswered:
                    self._decided(event, hand, "decline", "expiry", self._window_kind)
            case "hand_moved":
                self._moved(event)

    def _answered(self, event: Json) -> None:
        hand = event["hand"]
        self._unanswered = [each for each in self._unanswered if each != hand]
        self._decided(event, hand, event["action"], "player", self._window_kind)
        if event["action"] == "split":
            self._held.add(hand + "b")

    def _moved(self, event: Json) -> None:
        hand = event["hand"]
        if hand in self._held and event["by"] != "player":
            self._decided(event, hand, event["move"], event["by"], None)
        if event["move"] == "split":
            for half, card in zip("ab", self._hands.pop(hand, {}).get("cards", ()), strict=False):
                self._hands[hand + half] = {"cards": [card], "total": None}
            if hand in self._held:
                self._held ^= {hand, hand + "a"}

    def _decided(self, event: Json, hand: str, choice: str, by: str, window: str | None) -> None:
        self.decisions.append(
            {
                "time": self._period.iso(event["time"]),
                "hand": hand,
                "window": window,
                "choice": choice,
                "by": by,
                "by_platform": by != "player",
            }
        )
