"""A round's events in words: what happened, who decided it, and when.

But for an auditor, it has nothing of another bettor's, and none of an operator's free text.
"""

from dataclasses import dataclass

from blackjack.common.amounts import format_money
from blackjack.common.wording import card_name, counted, listed, printable
from blackjack.record.events import player_of
from blackjack.record.period import Period
from blackjack.reports.explain.payouts import Payout, explain, percent, score
from blackjack.reports.explain.refusals import refusal_of, refusal_text
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.events import INERT_TYPES, event_from
from blackjack_contracts.fields import Json
from blackjack_contracts.game.cards import DEALER
from blackjack_contracts.game.payouts import WHOLE_STAKE

SILENT_NAMED_MAX = 5  # In one sentence. The rest are counted.

_MOVES = {"hit": "hits", "stand": "stands", "double": "doubles", "split": "splits"}
_MOVERS = {
    "player": "as the player chose",
    "chart": "as the house chart requires",
    "expiry": "since no answer came in time",
    "rule": "as every 21 does",
}
_OFFERS = {
    "insurance": "The dealer shows an ace. Insurance is offered on",
    "double": "The chart doubles. A second stake may be added on",
    "split": "The chart splits. A second stake may be added on",
    "surrender": "The bank offers to buy back",
}
_WITHOUT_AN_ANSWER = {
    "turn": "the hand stands",
    "insurance": "no insurance is bought",
    "double": "no second stake is added",
    "split": "no second stake is added",
    "surrender": "the stake stays in play",
}
# The only fields of an event that a page gets.
_FACTS = {
    "bet_placed": ("player", "bet", "stakes", "client_seed"),
    "bet_cancelled": ("player", "bet", "stakes"),
    "action_taken": ("player", "hand", "action", "ref", "amount"),
    "window_opened": ("hands",),
    "window_closed": (),
    "hand_moved": ("hand", "move", "by"),
    "card_dealt": ("hand", "card"),
    "player_settled": ("player", "currency", "staked", "payout", "lines"),
    "round_ended": ("outcome",),
}

_Said = tuple[str, str]  # A step's `by` and `text`.


@dataclass(frozen=True, slots=True)
class Reader:
    """One player, or with none the public. Only an auditor sees other bettors and free text."""

    player: str | None = None
    is_auditor: bool = False

    def sees(self, player: object) -> bool:
        return self.is_auditor or (player is not None and player == self.player)


AUDITOR = Reader(is_auditor=True)


@dataclass(slots=True)
class Step:
    seq: int
    time: int
    by: str  # Who decided it: player, chart, expiry, rule, shoe, operator or house.
    text: str
    fact: Json | None = None  # What a browser draws and checks.
    aside: str = ""  # The bet's meta, or when the command reached the broker.
    others: int = 0  # How many events of other bettors it stands for.


class Narrator:
    def __init__(self, events: list[Json], currency: str, reader: Reader, clock: Period) -> None:
        self._currency, self._reader, self._clock = currency, reader, clock
        self._view = RoundView(events[0]["round"], events[0]["round_id"], "")
        self._window: Json = {}  # The latest.
        self._silent: list[tuple[str, str]] = []  # Who had not answered it when it closed.
        self._currencies: dict[str, str] = {}  # By player. It outlasts a cancelled bet.
        self._prices: dict[str, int] = {}
        self._command: Json = {}
        self._answered: set[str] = set()  # Command ids.
        self.steps: list[Step] = []
        self.payouts: list[Payout] = []
        for event in events:
            self._take(event)

    def _take(self, event: Json) -> None:
        kind, about = event["type"], player_of(event)
        self._command = event.get("command") or self._command
        if kind == "window_closed":
            self._silent = self._view.unanswered()
        self._view.apply(event_from(event))
        if kind == "bet_placed":
            self._currencies[event["player"]] = event.get("currency") or self._currency
        if about is not None and not self._reader.sees(about):
            if kind in ("bet_placed", "bet_cancelled", "action_taken"):
                self._count_another(event)
        elif kind.startswith("command_"):
            self._refuse(event)
        elif (tell := getattr(self, "_on_" + kind, None)) and (said := tell(event)):
            self._add(event, said, self._fact(event))
        if kind not in INERT_TYPES:
            self._answered.add(event["cause"])

    def _add(self, event: Json, said: _Said, fact: Json | None) -> None:
        by, text = said
        aside = printable(self._aside(event)) if player_of(event) else ""
        self.steps.append(Step(event["seq"], event["time"], by, printable(text), fact, aside))

    def _fact(self, event: Json) -> Json | None:
        if (kind := event["type"]) not in _FACTS:
            return None
        fact = {name: event[name] for name in ("type", *_FACTS[kind]) if name in event}
        return fact | (
            {"currency": self._currency_of(event["player"])} if kind == "bet_placed" else {}
        )

    def _aside(self, event: Json) -> str:
        meta = self._command.get("meta") if event["type"] == "bet_placed" else None
        said = [f"{key} {value}" for key, value in meta.items()] if isinstance(meta, dict) else []
        if event.get("queued") is not None:
            arrival = self._clock.time_of_day(event["queued"], milliseconds=True)
            said.append(f"received at {arrival}")
        return ", ".join(said)

    def _count_another(self, event: Json) -> None:
        if not (self.steps and self.steps[-1].others):
            self.steps.append(Step(event["seq"], event["time"], "player", ""))
        step = self.steps[-1]
        step.others += 1
        noun = "answer" if event["type"] == "action_taken" else "bet or cancellation"
        nouns = "answers" if event["type"] == "action_taken" else "bets or cancellations"
        is_public = self._reader.player is None
        step.text = f"{step.others:,} {nouns}{'' if is_public else ' by other bettors'}."
        if step.others == 1:
            step.text = f"One {noun}{'' if is_public else ' by another bettor'}."

    def _refuse(self, event: Json) -> None:
        command = event.get("command") or {}
        if "player" not in command or command.get("round_id") != self._view.id:
            return
        refusal = refusal_of(
            event,
            self._currency_of(command["player"]),
            is_late=event.get("round_id") != self._view.id,
            is_copy=event["cause"] in self._answered,
        )
        self._add(event, ("house", refusal_text(refusal)), refusal)

    def _on_round_opened(self, _: Json) -> _Said:
        return "house", "The round opens, and the house commits to its seed."

    def _on_bet_placed(self, event: Json) -> _Said:
        return "player", f"{event['player']} bets {self._stakes(event)}."

    def _on_bet_withdrawn(self, event: Json) -> _Said:
        return "player", f"{event['player']} withdraws the command {event['ref']}."

    def _on_bet_cancelled(self, event: Json) -> _Said:
        return "player", f"{event['player']} takes back {self._stakes(event)}."

    def _on_window_opened(self, event: Json) -> _Said:
        self._window, kind, hands = event, event["kind"], event["hands"]
        self._prices |= {hand: offer["price"] for hand, offer in hands.items() if "price" in offer}
        if kind == "bets":
            text = "Bets are taken"
        elif kind == "turn":
            text = " ".join(f"Hand {h} may {listed(o['options'], 'or')}" for h, o in hands.items())
        else:
            text = f"{_OFFERS[kind]} {listed(self._offers(kind, hands))}"
        return "house", f"{text}, until {self._clock.time_of_day(event['deadline'])}."

    def _offers(self, kind: str, hands: Json) -> list[str]:
        """The reader's own, in money. One who has no stake on these hands is told them all."""
        player, own, every = self._reader.player, [], []
        for hand, offer in hands.items():
            price = offer.get("price")
            every.append(f"hand {hand}" + (f" at {percent(price)} of its stake" if price else ""))
            if player and (stake := self._view.stake_on(player, hand)):
                amount = stake // 2 if kind == "insurance" else stake
                amount = amount if price is None else stake * price // WHOLE_STAKE
                own.append(f"hand {hand} for {format_money(amount, self._currency_of(player))}")
        return own or every

    def _on_action_taken(self, event: Json) -> _Said:
        text = f"{event['player']} answers “{event['action']}” for hand {event['hand']}"
        if event.get("amount") is not None:
            text += ", adding " + format_money(event["amount"], self._currency_of(event["player"]))
        return "player", f"{text}."

    def _on_window_closed(self, event: Json) -> _Said | None:
        kind = self._window.get("kind", "")
        if event["by"] == "answers":
            return None if kind == "turn" else ("house", "Everyone has answered.")
        if kind == "bets":
            return "expiry", "Time is up, and no more bets are taken."
        seen = [each for each in self._silent if self._reader.sees(each[0])]
        if not seen:
            return "expiry", "Time is up."
        names = [
            f"{player} on hand {hand}" if self._reader.is_auditor else f"hand {hand}"
            for player, hand in seen[:SILENT_NAMED_MAX]
        ]
        if rest := len(seen) - len(names):
            names.append(counted(rest, "other stake"))
        result = _WITHOUT_AN_ANSWER[kind]
        return "expiry", f"Time is up. No answer came for {listed(names)}, so {result}."

    def _on_hand_moved(self, event: Json) -> _Said:
        hand, move, by = event["hand"], event["move"], event["by"]
        on = "" if move == "split" else f" on {score(self._view.hand(hand))}"
        return by, f"Hand {hand} {_MOVES[move]}{on}, {_MOVERS[by]}."

    def _on_card_dealt(self, event: Json) -> _Said:
        who = "The dealer" if event["hand"] == DEALER else f"Hand {event['hand']}"
        has = score(self._view.hand(event["hand"]))
        return "shoe", f"{who} gets {card_name(event['card'])}, and has {has}."

    def _on_player_settled(self, event: Json) -> _Said:
        self.payouts.append(explain(event, self._view, self._prices))
        staked, payout = (format_money(event[n], event["currency"]) for n in ("staked", "payout"))
        return "house", f"{event['player']} staked {staked}, and is paid {payout}."

    def _on_round_ended(self, event: Json) -> _Said:
        seed = "The seed is revealed." if event.get("seed") else "The seed is not revealed."
        if event["outcome"] == "settled":
            return "house", f"The round is settled. {seed}"
        by, ordered = self._orderer()
        return by, f"The round is void{ordered}{self._reason(event)}. {seed}"

    def _on_rules_changed(self, _: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The next round will have other rules{ordered}."

    def _on_table_closing(self, event: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The table will close{ordered}{self._reason(event)}."

    def _on_table_halted(self, event: Json) -> _Said:
        return "house", f"The table halts{self._reason(event)}."

    def _on_table_resumed(self, _: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The table resumes{ordered}."

    def _orderer(self) -> tuple[str, str]:
        if self._command.get("type") not in tuple(CONTROL_TYPES):
            return "house", ""
        name = self._reader.is_auditor and self._command.get("by")
        return "operator", f", by order of {name or 'an operator'}"

    def _reason(self, event: Json) -> str:
        """Free text can say anything about anyone."""
        reason = self._reader.is_auditor and event.get("reason")
        return f": {reason.rstrip('.')}" if reason else ""

    def _stakes(self, event: Json) -> str:
        currency, stakes = self._currency_of(event["player"]), event["stakes"].items()
        return listed([f"{format_money(n, currency)} on hand {hand}" for hand, n in stakes])

    def _currency_of(self, player: object) -> str:
        return self._currencies.get(str(player), self._currency)
