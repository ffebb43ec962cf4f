"""A round's events in words: what happened, who decided it, and when.

Told for one player, it names no other bettor, and nothing that they wrote.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.printable import printable
from blackjack.common.wording import card_name, listed
from blackjack.engine.state import DEALER
from blackjack.log.events import player_of
from blackjack.log.period import Period
from blackjack.reports.explain.payouts import Payout, explain, percent, score
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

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
    "double": "The chart doubles. A second stake is asked for on",
    "split": "The chart splits. A second stake is asked for on",
    "surrender": "The bank offers to buy back the stake on",
}

_Said = tuple[str, str, Json]  # A step's `by`, `text` and `drawn`.


@dataclass(slots=True)
class Step:
    seq: int
    time: int
    by: str  # Who decided it: player, chart, expiry, rule, shoe, operator or house.
    text: str
    drawn: Json = field(default_factory=dict)  # How it changes the picture of the table.
    others: int = 0  # How many events of other bettors it stands for.


class Narrator:
    def __init__(
        self, events: list[Json], currency: str, player: str | None, clock: Period
    ) -> None:
        self._currency, self._player, self._clock = currency, player, clock
        self._secrets = _others_words(events, player)
        self._view = RoundView(events[0]["round"], events[0]["round_id"], "")
        self._window: Json = {}  # The latest.
        self._silent: list[tuple[str, str]] = []  # Who had not answered it when it closed.
        self._currencies: dict[str, str] = {}  # By player. It outlasts a cancelled bet.
        self._prices: dict[str, int] = {}
        self._command: Json = {}
        self._returned: Counter[tuple[str, str]] = Counter()  # By hand and currency.
        self.steps: list[Step] = []
        self.payouts: list[Payout] = []
        for event in events:
            self._take(event)

    def _take(self, event: Json) -> None:
        self._command = event.get("command") or self._command
        if event["type"] == "window_closed":
            self._silent = self._view.unanswered()
        self._view.apply(event_from(event))
        if event["type"] == "bet_placed":
            self._currencies[event["player"]] = event.get("currency") or self._currency
        about = player_of(event)
        if self._player is not None and about not in (None, self._player):
            if event["type"] in ("bet_placed", "bet_cancelled", "action_taken"):
                self._count_another(event)
                return
            if event["type"] in ("player_settled", "bet_withdrawn") or event["type"].startswith(
                "command_"
            ):
                return
        if (tell := getattr(self, "_on_" + event["type"], None)) and (said := tell(event)):
            by, text, drawn = said
            self.steps.append(Step(event["seq"], event["time"], by, printable(text), drawn))

    def _count_another(self, event: Json) -> None:
        if not (self.steps and self.steps[-1].others):
            self.steps.append(Step(event["seq"], event["time"], "player", ""))
        step = self.steps[-1]
        step.others += 1
        noun = "answer" if event["type"] == "action_taken" else "bet or cancellation"
        nouns = "answers" if event["type"] == "action_taken" else "bets or cancellations"
        step.text = f"{step.others} {nouns} by other bettors."
        if step.others == 1:
            step.text = f"One {noun} by another bettor."

    def _on_round_opened(self, event: Json) -> _Said:
        text = f"The round opens, and the house commits to its seed: {event['commitment'][:12]}…"
        return "house", text, {}

    def _on_bet_placed(self, event: Json) -> _Said:
        meta = (event.get("command") or {}).get("meta")
        pairs = [f"{key} {value}" for key, value in meta.items()] if isinstance(meta, dict) else []
        said = f" ({', '.join(pairs)})" if pairs else ""
        return "player", f"{event['player']} bets {self._stakes(event)}{said}.", self._chips()

    def _on_bet_withdrawn(self, event: Json) -> _Said:
        return "player", f"{event['player']} withdraws the command {event['ref']}.", {}

    def _on_rules_changed(self, _: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The next round will have other rules{ordered}.", {}

    def _on_bet_cancelled(self, event: Json) -> _Said:
        return "player", f"{event['player']} takes back {self._stakes(event)}.", self._chips()

    def _on_window_opened(self, event: Json) -> _Said:
        self._window, kind, hands = event, event["kind"], event["hands"]
        self._prices |= {hand: offer["price"] for hand, offer in hands.items() if "price" in offer}
        offers = [
            f"hand {hand}"
            + ("" if offer.get("price") is None else f" at {percent(offer['price'])}")
            for hand, offer in hands.items()
        ]
        if kind == "bets":
            text = "Bets are taken"
        elif kind == "turn":
            text = " ".join(f"Hand {h} may {listed(o['options'], 'or')}" for h, o in hands.items())
        else:
            text = f"{_OFFERS[kind]} {listed(offers)}"
        until = self._clock.local(event["deadline"]).strftime("%H:%M:%S")
        return "house", f"{text}, until {until} (window {event['window']}).", {"asked": list(hands)}

    def _on_action_taken(self, event: Json) -> _Said:
        text = f"{event['player']} answers “{event['action']}” for hand {event['hand']}"
        if event.get("amount") is not None:
            text += f", adding {self._money(event['amount'], event)}"
        return "player", f"{text}{self._queued(event)}.", self._chips() | {"hand": event["hand"]}

    def _on_window_closed(self, event: Json) -> _Said | None:
        window, number = self._window, event["window"]
        if event["by"] == "answers":
            if window.get("kind") == "turn":
                return None
            return "house", f"Window {number} closes: every stake has answered.", {"asked": []}
        if window.get("kind") == "bets":
            return "expiry", "Time is up, and no more bets are taken.", {}
        silent = self._silent
        shown = [each for each in silent if self._player in (None, each[0])][:SILENT_NAMED_MAX]
        names = [f"{player} on hand {hand}" for player, hand in shown]
        if rest := len(silent) - len(shown):
            names.append(f"{rest} other stake{'s' * (rest > 1)}")
        means = "stands" if window.get("kind") == "turn" else "declines"
        silence = f" No answer for {listed(names)}: silence {means}." if names else ""
        return "expiry", f"Window {number} expires.{silence}", {"asked": []}

    def _on_hand_moved(self, event: Json) -> _Said:
        hand, move, by = event["hand"], event["move"], event["by"]
        drawn: Json = {"hand": hand, "asked": []}
        on = "" if move == "split" else f" on {score(self._view.hand(hand))}"
        if move == "split":
            halves = {hand + half: self._drawn(hand + half) for half in "ab"}
            drawn |= self._chips() | {"hands": {hand: None} | halves}
        return by, f"Hand {hand} {_MOVES[move]}{on}, {_MOVERS[by]}.", drawn

    def _on_card_dealt(self, event: Json) -> _Said:
        name = event["hand"]
        who = "The dealer" if name == DEALER else f"Hand {name}"
        text = f"{who} gets {card_name(event['card'])}, and has {score(self._view.hand(name))}."
        return "shoe", text, {"hand": name, "hands": {name: self._drawn(name)}}

    def _on_player_settled(self, event: Json) -> _Said:
        self.payouts.append(explain(event, self._view, self._prices))
        for line in event["lines"]:
            if line["kind"] != "insurance":
                self._returned[line["hand"], event["currency"]] += line["payout"]
        paid = self._by_hand(self._returned)
        staked, payout = (format_money(event[n], event["currency"]) for n in ("staked", "payout"))
        return "house", f"{event['player']} staked {staked}, and is paid {payout}.", {"paid": paid}

    def _on_round_ended(self, event: Json) -> _Said:
        seed = "The seed is revealed." if event.get("seed") else "The seed is not revealed."
        if event["outcome"] == "settled":
            return "house", f"The round is settled. {seed}", {"asked": []}
        by, ordered = self._orderer()
        return by, f"The round is void{ordered}: {self._reason(event)}. {seed}", {"asked": []}

    def _on_table_closing(self, event: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The table will close{ordered}: {self._reason(event)}.", {}

    def _on_table_halted(self, event: Json) -> _Said:
        return "house", f"The table halts: {self._reason(event)}.", {}

    def _on_table_resumed(self, _: Json) -> _Said:
        by, ordered = self._orderer()
        return by, f"The table resumes{ordered}.", {}

    def _on_command_rejected(self, event: Json) -> _Said | None:
        return self._refusal(event, f"is refused: {event['reason'].replace('_', ' ')}")

    def _on_command_repeated(self, event: Json) -> _Said | None:
        return self._refusal(event, f"changes nothing: its id was answered at seq {event['first']}")

    def _on_command_stale(self, event: Json) -> _Said | None:
        if self._command.get("round_id") != self._view.id:
            return None
        if event.get("round_id") != self._view.id:
            return self._refusal(event, "came after the round had ended")
        return self._refusal(event, "is ignored: too many were refused before it")

    def _refusal(self, event: Json, what: str) -> _Said | None:
        command = event.get("command") or {}
        if "player" not in command:
            return None
        hand = f" for hand {command['hand']}" if "hand" in command else ""
        asked = f"{command['player']}'s “{command.get('type')}”{hand} (command {event['cause']})"
        return "house", f"{asked} {what}{self._queued(event)}.", {}

    def _orderer(self) -> tuple[str, str]:
        if self._command.get("type") not in tuple(CONTROL_TYPES):
            return "house", ""
        return (
            "operator",
            f", by order of {self._discreet(self._command.get('by') or 'an operator')}",
        )

    def _reason(self, event: Json) -> str:
        return self._discreet(event.get("reason") or "no reason is given").rstrip(".")

    def _discreet(self, text: object) -> str:
        """An operator's own words, less any other bettor's id in them."""
        said = str(text)
        for secret in self._secrets:
            if secret in said:
                said = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[withheld]", said)
        return said

    def _queued(self, event: Json) -> str:
        if event.get("queued") is None:
            return ""
        return f" (it reached the broker at {self._clock.iso(event['queued'])[11:23]})"

    def _stakes(self, event: Json) -> str:
        stakes = event["stakes"].items()
        return listed([f"{self._money(stake, event)} on hand {hand}" for hand, stake in stakes])

    def _money(self, amount: int, event: Json) -> str:
        return format_money(amount, self._currencies.get(event["player"], self._currency)).strip()

    def _by_hand(self, sums: Counter[tuple[str, str]]) -> dict[str, str]:
        """Currencies are named once there is a further one, and none is added to another."""
        said = defaultdict(list)
        is_plain = all(currency == self._currency for _, currency in sums)
        write = format_amount if is_plain else format_money
        for (hand, currency), amount in sums.items():
            said[hand].append(write(amount, currency))
        return {hand: " + ".join(amounts) for hand, amounts in said.items()}

    def _chips(self) -> Json:
        """The money on each hand, insurance aside: the player's, or with none everyone's."""
        chips: Counter[tuple[str, str]] = Counter()
        for player, wagers in self._view.wagers.items():
            for wager in wagers if self._player in (None, player) else ():
                chips[wager.hand, self._currencies.get(player, self._currency)] += wager.stake * (
                    wager.kind != "insurance"
                )
        return {"chips": self._by_hand(+chips)}

    def _drawn(self, name: str) -> Json:
        hand = self._view.hand(name)
        return {"cards": list(hand.cards), "score": score(hand) if hand.cards else ""}


def _others_words(events: list[Json], player: str | None) -> list[str]:
    """Other bettors' ids and their commands', the longest first."""
    if player is None:
        return []
    others = [event for event in events if player_of(event) not in (None, player)]
    words = {str(player_of(event)) for event in others}
    words |= {event["cause"] for event in others if "player" in (event.get("command") or {})}
    return sorted(words - {player}, key=len, reverse=True)
