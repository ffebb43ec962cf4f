"""A round's events in words: what happened, who decided it, and when.

Only an auditor is told about other bettors, or shown an operator's free text.
"""

from dataclasses import dataclass
from typing import assert_never

from blackjack.common.amounts import format_money
from blackjack.common.wording import card_name, counted, listed, printable
from blackjack.record.events import player_of
from blackjack.record.gate import typed
from blackjack.record.period import Period
from blackjack.reports.explain.payouts import Payout, explain, percent, score
from blackjack.reports.explain.refusals import refusal_of, refusal_text
from blackjack_contracts import event_data as data
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.events import INERT_TYPES, event_from
from blackjack_contracts.fields import Json, Option, WindowKind
from blackjack_contracts.game.cards import DEALER
from blackjack_contracts.game.moves import cost_of
from blackjack_contracts.game.payouts import payout_at

SILENT_NAMED_MAX = 5  # One sentence names at most so many, and counts the rest.

_MOVES = {"hit": "hits", "stand": "stands", "double": "doubles", "split": "splits"}
_MOVERS = {
    "player": "as the player chose",
    "chart": "as the house chart requires",
    "expiry": "since no answer came in time. The house made this move for the player",
    "rule": "as every 21 does",
}
_SILENT_CHART = "by the chart, since a turn expired. The house made this move for the player"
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

_Said = tuple[str, str]  # A step's `by` and `text`.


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
    text: str
    fact: Json | None = None  # What a browser draws and checks.
    aside: str = ""  # The bet's meta, or when the command reached the broker.
    others: int = 0  # How many events of other bettors it stands for.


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
                return "player", f"{event['player']} bets {self._stakes(event)}."
            case "bet_withdrawn":
                return "player", f"{event['player']} withdraws the command {event['ref']}."
            case "bet_cancelled":
                return "player", f"{event['player']} takes back {self._stakes(event)}."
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
                return self._ordered("The next round will have other rules")
            case "table_closing":
                return self._ordered("The table will close", self._reason(event["reason"]))
            case "table_halted":
                return "house", f"The table halts{self._reason(event['reason'])}."
            case "table_resumed":
                return self._ordered("The table resumes")
            case "table_opened" | "table_shown" | "table_closed":
                return None
            case "command_rejected" | "command_repeated" | "command_stale":
                return None  # `_refuse` tells these.
            case _:
                assert_never(event)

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

    def _on_round_opened(self, event: data.StoredRoundOpened) -> _Said:
        text = "The round opens, and the house commits to its seed."
        if (not_before := event.get("not_before")) is not None:
            earliest = self._clock.time_of_day(not_before, milliseconds=True)
            text += f" It takes no bet that is received before {earliest}."
        return "house", text

    def _on_window_opened(self, event: data.StoredWindowOpened) -> _Said:
        self._window_kind, hands = event["kind"], event["hands"]
        self._prices |= {hand: offer["price"] for hand, offer in hands.items() if "price" in offer}
        match kind := event["kind"]:
            case "bets":
                text = "Bets are taken"
            case "turn":
                options = {hand: listed([*each["options"]], "or") for hand, each in hands.items()}
                text = " ".join(f"Hand {hand} may {each}" for hand, each in options.items())
            case "insurance":
                offers = self._offers("insure", hands)
                text = f"The dealer shows an ace. Insurance is offered on {offers}"
            case "double" | "split":
                offers = self._offers(kind, hands)
                text = f"The chart {_MOVES[kind]}. A second stake may be added on {offers}"
            case "surrender":
                text = f"The bank offers to buy back {self._offers(kind, hands)}"
            case _:
                assert_never(kind)
        return "house", f"{text}, until {self._clock.time_of_day(event['deadline'])}."

    def _offers(self, action: Option, hands: dict[str, data.OfferData]) -> str:
        """List the offers on the reader's own hands, in money. A reader with none is told all."""
        player, own, every = self._reader.player, [], []
        for hand, offer in hands.items():
            price = offer.get("price")
            every.append(f"hand {hand}" + (f" at {percent(price)} of its stake" if price else ""))
            if player and (stake := self._view.stake_on(player, hand)):
                amount = (cost_of(action, stake) or 0) if price is None else payout_at(stake, price)
                own.append(f"hand {hand} for {format_money(amount, self._currency_of(player))}")
        return listed(own or every)

    def _on_action_taken(self, event: data.StoredActionTaken) -> _Said:
        text = f"{event['player']} answers “{event['action']}” for hand {event['hand']}"
        if event.get("amount") is not None:
            text += ", adding " + format_money(event["amount"], self._currency_of(event["player"]))
        return "player", f"{text}."

    def _on_window_closed(self, event: data.StoredWindowClosed) -> _Said | None:
        kind = self._window_kind
        if event["by"] == "answers":
            return None if kind == "turn" else ("house", "Everyone has answered.")
        if kind == "bets":
            return "expiry", "Time is up, and no more bets are taken."
        seen = [each for each in self._silent if self._reader.sees(each[0])]
        if not (seen and kind):
            return "expiry", "Time is up."
        names = [
            f"{player} on hand {hand}" if self._reader.is_auditor else f"hand {hand}"
            for player, hand in seen[:SILENT_NAMED_MAX]
        ]
        if rest := len(seen) - len(names):
            names.append(counted(rest, "other stake"))
        ending = _unanswered(kind)
        if kind == "turn" and self._chart_plays_on_silence:
            ending = ", so the house finishes the round by the chart, and adds no money"
        return "expiry", f"Time is up. No answer came for {listed(names)}{ending}."

    def _on_hand_moved(self, event: data.StoredHandMoved) -> _Said:
        hand, move, by = event["hand"], event["move"], event["by"]
        on = "" if move == "split" else f" on {score(self._view.hand(hand))}"
        why = _SILENT_CHART if by == "expiry" and self._chart_plays_on_silence else _MOVERS[by]
        return by, f"Hand {hand} {_MOVES[move]}{on}, {why}."

    def _on_card_dealt(self, event: data.StoredCardDealt) -> _Said:
        who = "The dealer" if event["hand"] == DEALER else f"Hand {event['hand']}"
        has = score(self._view.hand(event["hand"]))
        return "shoe", f"{who} gets {card_name(event['card'])}, and has {has}."

    def _on_player_settled(self, event: data.StoredPlayerSettled) -> _Said:
        self.payouts.append(explain(event, self._view, self._prices))
        staked = format_money(event["staked"], event["currency"])
        payout = format_money(event["payout"], event["currency"])
        return "house", f"{event['player']} staked {staked}, and is paid {payout}."

    def _on_round_ended(self, event: data.StoredRoundEnded) -> _Said:
        seed = "The seed is revealed." if event.get("seed") else "The seed is not revealed."
        if event["outcome"] == "settled":
            return "house", f"The round is settled. {seed}"
        by, text = self._ordered("The round is void", self._reason(event.get("reason")))
        return by, f"{text} {seed}"

    def _ordered(self, what: str, reason: str = "") -> _Said:
        """Tell something that an operator may have ordered."""
        if self._command.get("type") not in tuple(CONTROL_TYPES):
            return "house", f"{what}{reason}."
        name = self._reader.is_auditor and self._command.get("by")
        return "operator", f"{what}, by order of {name or 'an operator'}{reason}."

    def _reason(self, text: str | None) -> str:
        """Only an auditor is told a reason, since free text can say anything about anyone."""
        return f": {text.rstrip('.')}" if text and self._reader.is_auditor else ""

    def _stakes(self, event: data.StoredBetPlaced | data.StoredBetCancelled) -> str:
        currency, stakes = self._currency_of(event["player"]), event["stakes"].items()
        return listed([f"{format_money(n, currency)} on hand {hand}" for hand, n in stakes])

    def _currency_of(self, player: object) -> str:
        return self._currencies.get(str(player), self._currency)


def _unanswered(kind: WindowKind) -> str:
    """End the sentence about an expiry. Only an answer can add a stake or sell one back."""
    match kind:
        case "bets" | "turn":
            return ""  # The next event shows which move silence led to.
        case "insurance":
            return ", so no insurance is bought"
        case "double" | "split":
            return ", so no second stake is added"
        case "surrender":
            return ", so the stake stays in play"
        case _:
            assert_never(kind)
