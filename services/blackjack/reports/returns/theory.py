"""What a settled round was worth to its bettors, as they really played it.

Each first stake starts at its worth under model play. Each choice then adds the difference that it
made, valued with the cards known when it was made and no later ones. What is left between this
figure and the real result is the luck of the cards alone, whose mean is zero however people play.
"""

from collections import Counter

from blackjack.engine.cards import DECK, VALUE, Hand
from blackjack.engine.moves import legal_moves
from blackjack.engine.state import DEALER
from blackjack.log.rounds import RecordedRound
from blackjack.odds.dealer import IN_A_DECK
from blackjack.odds.figures import house_edge
from blackjack.odds.hands import Holding, play_against
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.fields import Json, Mode, Move
from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN

CAUSES = (
    "model_play",
    "declined_doubles",
    "declined_splits",
    "other_moves",
    "insurance",
    "surrender",
    "rounding",
)

Gains = dict[str, float]  # The bettors' mean gain in minor units, by cause.


def decks_of(round_: RecordedRound) -> int | None:
    """None if the record lacks the round's start, or rules that a table can have."""
    decks = round_.config["rules"].get("decks") if round_.config and round_.opened else None
    return decks if type(decks) is int and DECKS_MIN <= decks <= DECKS_MAX else None


def theory_of(round_: RecordedRound) -> Gains | None:
    """None for a round that is not all there, or that no table could have played."""
    if round_.config is None or (decks := decks_of(round_)) is None:
        return None
    try:
        return _Valuation(round_, round_.config["mode"], decks).gains()
    except (LookupError, ValueError, ZeroDivisionError):
        return None  # A forgery can hold anything. `verify` says what is wrong with it.


class _Valuation:
    def __init__(self, round_: RecordedRound, mode: Mode, decks: int) -> None:
        self._round, self._mode, self._decks = round_, mode, decks
        self._lines = [line for each in round_.of("player_settled") for line in each["lines"]]
        self._money: Counter[tuple[str, str]] = Counter()  # By kind and box.
        for line in self._lines:
            self._money[line["kind"], line["hand"][0]] += line["stake"]
        dealt = round_.of("card_dealt")
        boxes = [event["hand"] for event in dealt].index(DEALER)
        self._deal = [VALUE[event["card"]] for event in dealt[: 2 * boxes + 1]]
        self._play = play_against(mode, decks, self._deal[boxes])
        self._gains = dict.fromkeys(CAUSES, 0.0)

    def gains(self) -> Gains:
        for event, view in self._round.replay():
            if event["type"] == "hand_moved":
                self._value_move(view.hands[event["hand"]], event["move"])
        for line in self._lines:
            self._value_line(line, view)
        return self._gains

    def _value_move(self, hand: HandView, move: Move) -> None:
        holding, box, play = _holding(hand, move), hand.name[0], self._play
        if self._mode == "single":
            loss = play.worth(holding) - play.worth_of(holding, move)
            self._gains["other_moves"] -= self._money["bet", box] * loss
        elif move in ("double", "split"):
            unfunded = self._money["bet", box] - self._money[move, box]
            self._gains[f"declined_{move}s"] -= unfunded * play.worth_of(holding, move) / 2

    def _value_line(self, line: Json, view: RoundView) -> None:
        stake, gains = line["stake"], self._gains
        if line["kind"] == "bet":
            gains["model_play"] -= stake * house_edge(self._mode, self._decks)
            if stake % 2:  # 3:2 on an odd stake loses half a minor unit.
                gains["rounding"] -= _chance_of_three_to_two(self._decks) / 2
        elif line["kind"] == "insurance":
            tens = IN_A_DECK[10] * self._decks - self._deal.count(10)
            gains["insurance"] += stake * (
                3 * tens / (len(DECK) * self._decks - len(self._deal)) - 1
            )
        if line["outcome"] == "surrender":
            standing = self._play.worth_of(_holding(view.hands[line["hand"]], "stand"), "stand")
            gains["surrender"] += line["payout"] - stake * (1 + standing)


def _holding(seen: HandView, move: Move) -> Holding:
    hand = Hand.of(seen.name, seen.cards)
    if len(hand.cards) < 2 or hand.is_bust or move not in legal_moves(hand):
        raise ValueError(f"hand {hand.name} can't {move}")
    return Holding.of(hand)


def _chance_of_three_to_two(decks: int) -> float:
    """That a hand is a blackjack, and the dealer's is not."""
    size, aces, tens = len(DECK) * decks, IN_A_DECK[1] * decks, IN_A_DECK[10] * decks
    players = 2 * aces * tens / (size * (size - 1))
    dealers_too = 2 * (aces - 1) * (tens - 1) / ((size - 2) * (size - 3))
    return players * (1 - dealers_too)
