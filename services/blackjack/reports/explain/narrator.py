"""A round's events in words: what happened, who decided it, and when.

Only an auditor is told about other bettors, or shown an operator's free text.
"""

from dataclasses import dataclass
from typing import assert_never

from blackjack.common.wording import card_name, printable
from blackjack.record.events import player_of
from blackjack.record.gate import typed
from blackjack.record.period import Period
from blackjack.reports.explain.payouts import Payout, explain, score
from blackjack.reports.explain.phrases import (
    Money,
    Percent,
    Phrase,
    Text,
    listed,
    name_of,
    say,
    sentences,
)
from blackjack.reports.explain.refusals import refusal_of, tell_refusal
from blackjack_contracts import event_data as data
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.events import INERT_TYPES, event_from
from blackjack_contracts.fields import Json, Option, WindowKind
from blackjack_contracts.game.cards import DEALER
from blackjack_contracts.game.moves import cost_of
from blackjack_contracts.game.payouts import payout_at

SILENT_NAMED_MAX = 5  # One sentence names at most so many, and counts the rest.

# A page gets only these fields of an event.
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

_Said = tuple[str, Text]  # A step's `by` and `said`.


@dataclass(frozen=True, slots=True)
class Reader:
    """The one to whom a round is told: a player, an auditor, or with neither the public."""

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
    said: Text
    fact: Json | None = None  # What a browser draws and checks.
    aside: Text = ""  # The bet's meta, or when the command reached the broker.
    others: int = 0  # How many events of other bettors it stands for.

    @property
    def text(self) -> str:
        return str(self.said)


class Narrator:
    def __init__(
        self, events: list[Json], currency: str, rules: Json, reader: Reader, clock: Period
    ) -> None:
        self._currency, self._reader, self._clock = currency, reader, clock
        self._chart_plays_on_silence = rules.get("on_silence") == "chart"
        self._view = RoundView(events[0]["round"], events[0]["round_id"], "")
        self._window_kind: WindowKind | None = None  # The kind of the latest window.
        # Each player and hand that had not answered that window when it closed.
        self._silent: list[tuple[str, str]] = []
        self._currencies: dict[str, str] = {}  # By player. An entry outlasts a cancelled bet.
        self._prices: dict[str, int] = {}
        self._command: Json = {}
        self._answered: set[str] = set()  # The ids of the commands that have had an answer.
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
        elif said := self._tell(typed(event)):
            self._add(event, said, self._fact(event))
        elif kind.startswith("command_"):
            self._refuse(event)
        if kind not in INERT_TYPES:
            self._answered.add(event["cause"])

    def _tell(self, event: data.StoredEvent) -> _Said | None:
        match event["type"]:
            case "round_opened":
                return self._on_round_opened(event)
            case "bet_placed":
                return "player", self._on_stakes("step.bet.other", event)
            case "bet_withdrawn":
                return "player", say("told.withdrawn", player=event["player"], id=event["ref"])
            case "bet_cancelled":
                return "player", self._on_stakes("step.cancel.other", event)
            case "window_opened":
                return self._on_window_opened(event)
            case "action_taken":
                return self._on_action_taken(event)
            case "window_closed":
                return self._on_window_closed(event)
            case "hand_moved":
                return self._on_hand_moved(event)
            case "card_dealt":
                return self._on_card_dealt(event)
            case "player_settled":
                return self._on_player_settled(event)
            case "round_ended":
                return self._on_round_ended(event)
            case "rules_changed":
                return self._ordered("told.rules_changed")
            case "table_closing":
                return self._ordered("told.closing", event["reason"])
            case "table_halted":
                return "house", say("told.halted", reason=self._reason(event["reason"]))
            case "table_resumed":
                return self._ordered("told.resumed")
            case "table_opened" | "table_shown" | "table_closed":
                return None
            case "command_rejected" | "command_repeated" | "command_stale":
                return None  # `_refuse` tells these.
            case _:
                assert_never(event)

    def _add(self, event: Json, said: _Said, fact: Json | None) -> None:
        by, text = said
        aside = self._aside(event) if player_of(event) else ""
        self.steps.append(Step(event["seq"], event["time"], by, text, fact, aside))

    def _fact(self, event: Json) -> Json | None:
        if (kind := event["type"]) not in _FACTS:
            return None
        fact = {name: event[name] for name in ("type", *_FACTS[kind]) if name in event}
        return fact | (
            {"currency": self._currency_of(event["player"])} if kind == "bet_placed" else {}
        )

    def _aside(self, event: Json) -> Text:
        meta = self._command.get("meta") if event["type"] == "bet_placed" else None
        pairs = meta.items() if isinstance(meta, dict) else ()
        said: list[Text] = [printable(f"{key} {value}") for key, value in pairs]
        if event.get("queued") is not None:
            arrival = self._clock.time_of_day(event["queued"], milliseconds=True)
            said.append(say("told.received", time=arrival))
        return listed(said, "comma")

    def _count_another(self, event: Json) -> None:
        if not (self.steps and self.steps[-1].others):
            self.steps.append(Step(event["seq"], event["time"], "player", ""))
        step = self.steps[-1]
        step.others += 1
        what = "answers" if event["type"] == "action_taken" else "bets"
        whose = "anyones" if self._reader.player is None else "others"
        step.said = say(f"told.{whose}_{what}", count=step.others)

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
        self._add(event, ("house", tell_refusal(refusal)), refusal)

    def _on_round_opened(self, event: data.StoredRoundOpened) -> _Said:
        if (not_before := event.get("not_before")) is None:
            return "house", say("told.opened")
        earliest = self._clock.time_of_day(not_before, milliseconds=True)
        return "house", sentences(say("told.opened"), say("told.not_before", time=earliest))

    def _on_stakes(self, key: str, event: data.StoredBetPlaced | data.StoredBetCancelled) -> Phrase:
        currency = self._currency_of(event["player"])
        stakes = [
            say("step.stake", amount=Money(amount, currency), hand=hand)
            for hand, amount in event["stakes"].items()
        ]
        return say(key, player=event["player"], stakes=listed(stakes))

    def _on_window_opened(self, event: data.StoredWindowOpened) -> _Said:
        self._window_kind, hands = event["kind"], event["hands"]
        self._prices |= {hand: offer["price"] for hand, offer in hands.items() if "price" in offer}
        match kind := event["kind"]:
            case "bets":
                offers: Text = ""
            case "turn":
                offers = listed([_choices(hand, offer) for hand, offer in hands.items()])
            case "insurance":
                offers = self._offers("insure", hands)
            case "double" | "split" | "surrender":
                offers = self._offers(kind, hands)
            case _:
                assert_never(kind)
        deadline = self._clock.time_of_day(event["deadline"])
        return "house", say(f"told.window.{kind}", offers=offers, time=deadline)

    def _offers(self, action: Option, hands: dict[str, data.OfferData]) -> Text:
        """List the offers on the reader's own hands, in money. A reader with none is told all."""
        player, own, every = self._reader.player, [], []
        for hand, offer in hands.items():
            if price := offer.get("price"):
                every.append(say("told.offer.price", hand=hand, price=Percent(price)))
            else:
                every.append(say("told.offer.plain", hand=hand))
            if player and (stake := self._view.stake_on(player, hand)):
                amount = (cost_of(action, stake) or 0) if price is None else payout_at(stake, price)
                money = Money(amount, self._currency_of(player))
                own.append(say("told.offer.amount", hand=hand, amount=money))
        return listed(own or every)

    def _on_action_taken(self, event: data.StoredActionTaken) -> _Said:
        player, amount = event["player"], event.get("amount")
        return "player", say(
            "step.answer.other" if amount is None else "step.paid_answer.other",
            player=player,
            action=name_of("ask", event["action"]),
            hand=event["hand"],
            amount=Money(amount or 0, self._currency_of(player)),
        )

    def _on_window_closed(self, event: data.StoredWindowClosed) -> _Said | None:
        kind = self._window_kind
        if event["by"] == "answers":
            return None if kind == "turn" else ("house", say("told.all_answered"))
        if kind == "bets":
            return "expiry", say("told.expired.bets")
        seen = [each for each in self._silent if self._reader.sees(each[0])]
        if not (seen and kind):
            return "expiry", say("told.expired.plain")
        naming = "told.silent.player" if self._reader.is_auditor else "told.silent.hand"
        names = [say(naming, player=player, hand=hand) for player, hand in seen[:SILENT_NAMED_MAX]]
        if rest := len(seen) - len(names):
            names.append(say("told.silent.rest", count=rest))
        ending = "chart" if kind == "turn" and self._chart_plays_on_silence else kind
        return "expiry", say(f"told.expired.{ending}", hands=listed(names))

    def _on_hand_moved(self, event: data.StoredHandMoved) -> _Said:
        hand, by = event["hand"], event["by"]
        mover = "silent_chart" if by == "expiry" and self._chart_plays_on_silence else by
        has = score(self._view.hand(hand))
        return by, say(f"move.{event['move']}", hand=hand, score=has, why=say(f"mover.{mover}"))

    def _on_card_dealt(self, event: data.StoredCardDealt) -> _Said:
        hand, card = event["hand"], card_name(event["card"])
        key = "step.card.dealer" if hand == DEALER else "step.card.hand"
        return "shoe", say(key, hand=hand, card=card, score=score(self._view.hand(hand)))

    def _on_player_settled(self, event: data.StoredPlayerSettled) -> _Said:
        self.payouts.append(explain(event, self._view, self._prices))
        staked, paid = (Money(n, event["currency"]) for n in (event["staked"], event["payout"]))
        return "house", say("step.settled.other", player=event["player"], staked=staked, paid=paid)

    def _on_round_ended(self, event: data.StoredRoundEnded) -> _Said:
        seed = say("told.seed_revealed" if event.get("seed") else "told.seed_withheld")
        if event["outcome"] == "settled":
            return "house", sentences(say("told.settled"), seed)
        by, said = self._ordered("told.void", event.get("reason"))
        return by, sentences(said, seed)

    def _ordered(self, key: str, reason: str | None = None) -> tuple[str, Phrase]:
        """Tell something that an operator may have ordered."""
        by = "operator" if self._command.get("type") in tuple(CONTROL_TYPES) else "house"
        name = self._reader.is_auditor and self._command.get("by")
        operator = str(name) if name else say("told.an_operator")
        return by, say(f"{key}.{by}", operator=operator, reason=self._reason(reason))

    def _reason(self, text: str | None) -> str:
        """Only an auditor is told a reason, since free text can say anything about anyone."""
        return f": {text.rstrip('.')}" if text and self._reader.is_auditor else ""

    def _currency_of(self, player: object) -> str:
        return self._currencies.get(str(player), self._currency)


def _choices(hand: str, offer: data.OfferData) -> Phrase:
    options = [name_of("told.option", option) for option in offer["options"]]
    return say("told.offer.choices", hand=hand, options=listed(options, "or"))
