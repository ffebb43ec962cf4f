"""The state of one round, and how each event changes it. Nothing here checks an event."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from blackjack_contracts import event_data
from blackjack_contracts.event_data import OfferData, RulesData
from blackjack_contracts.fields import Mode, Option, WagerKind, WindowKind
from blackjack_contracts.game.cards import DEALER, Hand
from blackjack_contracts.game.moves import BOXES


class BrokenInvariant(Exception):
    """A round or a table is in a state that the rules can't reach."""


class WagerState(NamedTuple):
    ref: str
    kind: WagerKind
    hand: str
    stake: int


@dataclass(slots=True)
class Bettor:
    """One player's money in a round."""

    bet: str
    stakes: dict[str, int]
    client_seed: str
    currency: str
    added: list[WagerState] = field(default_factory=list)  # Doubles, splits and insurance.
    surrendered: dict[str, int] = field(default_factory=dict)  # The price, by hand.

    def stake_on(self, hand: str) -> int | None:
        if hand[-1] == "b":
            return next((wager.stake for wager in self.added if wager.hand == hand), None)
        return self.stakes.get(hand.removesuffix("a"))


@dataclass(slots=True)
class WindowState:
    number: int
    kind: WindowKind
    deadline: int
    hands: dict[str, OfferData]
    stakes_asked: int
    answers: dict[tuple[str, str], Option] = field(default_factory=dict)  # By player and hand.


@dataclass(slots=True)
class Round:
    mode: Mode
    currency: str  # The table's own. A bet may be in a further one.
    rules: RulesData

    bettors: dict[str, Bettor] = field(default_factory=dict)  # In the order placed.
    backers: dict[str, int] = field(default_factory=dict)  # How many stakes each hand carries.
    staked: dict[str, int] = field(default_factory=dict)  # First stakes, by currency.

    dealt: bool = False
    dealer: Hand = field(default_factory=lambda: Hand(DEALER))
    hands: dict[str, Hand] = field(default_factory=dict)
    to_play: list[Hand] = field(default_factory=list)  # The first is the hand in play.
    owed_a_card: list[Hand] = field(default_factory=list)
    cards_dealt: int = 0

    window: WindowState | None = None
    just_closed: WindowState | None = None  # Until a hand moves on its answer.
    windows_opened: int = 0
    missed_a_turn: bool = False
    offered: set[WindowKind] = field(default_factory=set)

    @property
    def is_empty(self) -> bool:
        return not self.bettors and not self.dealt

    def open_window(self) -> WindowState:
        if self.window is None:
            raise BrokenInvariant("no window is open")
        return self.window

    def wagers_of(self, bettor: Bettor) -> list[WagerState]:
        """All the bettor's money. A first stake follows the first half of a split."""
        first_stakes = [
            WagerState(bettor.bet, "bet", box + "a" if box + "a" in self.hands else box, stake)
            for box, stake in bettor.stakes.items()
        ]
        return first_stakes + bettor.added

    def begin_the_deal(self, boxes: list[str]) -> None:
        self.dealt = True
        self.hands = {box: Hand(box) for box in boxes}
        self.to_play = hands = list(self.hands.values())
        self.owed_a_card = [*hands, self.dealer, *hands]


def _bet_placed(round_: Round, event: event_data.BetPlacedData) -> None:
    stakes, currency = event["stakes"], event.get("currency") or round_.currency
    round_.bettors[event["player"]] = Bettor(event["bet"], stakes, event["client_seed"], currency)
    round_.staked[currency] = round_.staked.get(currency, 0) + sum(stakes.values())
    for box in stakes:
        round_.backers[box] = round_.backers.get(box, 0) + 1
    if round_.mode == "single":
        round_.begin_the_deal(list(stakes))


def _bet_cancelled(round_: Round, event: event_data.BetCancelledData) -> None:
    bettor = round_.bettors.pop(event["player"])
    round_.staked[bettor.currency] -= sum(bettor.stakes.values())
    for box in bettor.stakes:
        round_.backers[box] -= 1


def _window_opened(round_: Round, event: event_data.WindowOpenedData) -> None:
    stakes_asked = sum([round_.backers[hand] for hand in event["hands"]])
    round_.windows_opened = number = event["window"]
    round_.window = WindowState(
        number, event["kind"], event["deadline"], event["hands"], stakes_asked
    )
    round_.offered.add(event["kind"])


def _action_taken(round_: Round, event: event_data.ActionTakenData) -> None:
    window, bettor, hand = round_.open_window(), round_.bettors[event["player"]], event["hand"]
    window.answers[event["player"], hand] = action = event["action"]
    if action == "double":
        bettor.added.append(WagerState(event["ref"], "double", hand, event["amount"]))
    elif action == "split":
        bettor.added.append(WagerState(event["ref"], "split", hand + "b", event["amount"]))
        round_.backers[hand + "b"] = round_.backers.get(hand + "b", 0) + 1
    elif action == "insure":
        bettor.added.append(WagerState(event["ref"], "insurance", hand, event["amount"]))
    elif action == "surrender":
        bettor.surrendered[hand] = window.hands[hand]["price"]


def _window_closed(round_: Round, _: event_data.WindowClosedData) -> None:
    window = round_.open_window()
    round_.window, round_.just_closed = None, window
    if window.kind == "bets":
        round_.begin_the_deal(sorted(BOXES["live"]))
    elif window.kind == "turn" and not window.answers:
        round_.missed_a_turn = True


def _hand_moved(round_: Round, event: event_data.HandMovedData) -> None:
    hand, move = round_.hands[event["hand"]], event["move"]
    round_.just_closed = None
    if move == "stand":
        del round_.to_play[0]
    elif move == "hit":
        round_.owed_a_card.append(hand)
    elif move == "double":
        hand.doubled = True
        round_.owed_a_card.append(round_.to_play.pop(0))
    else:
        _split(round_, hand)


def _split(round_: Round, pair: Hand) -> None:
    del round_.hands[pair.name]
    halves = [Hand.of(pair.name + ab, [card]) for ab, card in zip("ab", pair.cards, strict=True)]
    round_.hands |= {half.name: half for half in halves}
    round_.backers[halves[0].name] = round_.backers.pop(pair.name, 0)
    round_.to_play[:1] = halves
    round_.owed_a_card += halves


def _card_dealt(round_: Round, event: event_data.CardDealtData) -> None:
    round_.cards_dealt += 1
    hand = round_.owed_a_card.pop(0) if round_.owed_a_card else round_.dealer
    hand.cards.append(event["card"])
    hand.total, hand.soft = event["total"], event["soft"]
    if hand.total > 21 and hand.name != DEALER:
        del round_.to_play[0]


# By the event's type. An event of any other type leaves the round as it is.
ROUND_CHANGES: dict[str, Callable[[Round, Any], None]] = {
    "bet_placed": _bet_placed,
    "bet_cancelled": _bet_cancelled,
    "window_opened": _window_opened,
    "action_taken": _action_taken,
    "window_closed": _window_closed,
    "hand_moved": _hand_moved,
    "card_dealt": _card_dealt,
}
