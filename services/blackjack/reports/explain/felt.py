"""What lies on the table as a round's events go by.

It is not the engine's state, since a round must be told even if it is forged or cut short.
"""

from collections import Counter
from dataclasses import dataclass, field

from blackjack.engine.cards import Hand
from blackjack.engine.event_data import Json
from blackjack.engine.state import DEALER


@dataclass(slots=True)
class Felt:
    shown_player: str | None  # Whose money `chips` counts: everyone's if None.
    hands: dict[str, Hand] = field(default_factory=dict)
    backed: dict[str, set[str]] = field(default_factory=dict)  # The hands of each bettor.
    chips: Counter[str] = field(default_factory=Counter)  # By hand. Insurance is not in it.
    prices: dict[str, int] = field(default_factory=dict)  # Surrender offers, by hand.
    window: Json | None = None
    answered: set[tuple[str, str]] = field(default_factory=set)

    @property
    def dealer(self) -> Hand:
        return self.hand(DEALER)

    def hand(self, name: str) -> Hand:
        return self.hands.get(name) or Hand(name)

    def silent(self) -> list[tuple[str, str]]:
        """Each player and hand that the window asks, and that has not answered."""
        asked = self.window["hands"] if self.window else {}
        return [
            (player, hand)
            for player, hands in self.backed.items()
            for hand in asked
            if hand in hands and (player, hand) not in self.answered
        ]

    def take(self, event: Json) -> None:
        match event["type"]:
            case "bet_placed":
                self.backed[event["player"]] = set(event["stakes"])
                self._stake(event["player"], event["stakes"], 1)
            case "bet_cancelled":
                self.backed.pop(event["player"], None)
                self._stake(event["player"], event["stakes"], -1)
            case "window_opened":
                self.window, self.answered = event, set()
                for hand, offer in event["hands"].items():
                    if offer.get("price") is not None:
                        self.prices[hand] = offer["price"]
            case "action_taken":
                self._act(event["player"], event["hand"], event["action"], event.get("amount") or 0)
            case "hand_moved" if event["move"] == "split":
                self._split(event["hand"])
            case "card_dealt":
                hand = self.hands.setdefault(event["hand"], Hand(event["hand"]))
                hand.cards.append(event["card"])
                hand.total, hand.soft = event["total"], event["soft"]

    def _stake(self, player: str, stakes: dict[str, int], sign: int) -> None:
        if self.shown_player in (None, player):
            for hand, stake in stakes.items():
                self.chips[hand] += sign * stake

    def _act(self, player: str, hand: str, action: str, amount: int) -> None:
        self.answered.add((player, hand))
        if action == "double":
            self._stake(player, {hand: amount}, 1)
        elif action == "split":
            self.backed.setdefault(player, set()).add(hand + "b")
            self._stake(player, {hand + "b": amount}, 1)

    def _split(self, name: str) -> None:
        for half, card in zip("ab", self.hands.pop(name, Hand(name)).cards, strict=False):
            self.hands[name + half] = Hand(name + half, from_split=True)
            self.hands[name + half].take(card)
        self.chips[name + "a"] = self.chips.pop(name, 0)
        for hands in self.backed.values():
            if name in hands:
                hands.add(name + "a")
