"""What a round was worth to its bettors, as they really played it.

Each first stake starts at its worth under model play. Each choice then adds the difference that it
made, valued with the cards known when it was made and no later ones. What is left between this
figure and the real result is the luck of the cards alone, whose mean is zero however people play.
"""

from collections import Counter
from typing import NamedTuple, assert_never

from blackjack.audit.event_types import OUTSIDE_PLAY
from blackjack.audit.fairness import decks_in
from blackjack.odds.dealer import IN_A_DECK
from blackjack.odds.hands import Holding, play_against
from blackjack.record.gate import typed
from blackjack.record.rounds import RecordedRound
from blackjack.reports.returns.bound import TestMartingale, growth_of
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.event_data import OfferData, SettlementLineData, StoredEvent
from blackjack_contracts.fields import Mode, Move
from blackjack_contracts.game.cards import DEALER, DECK, VALUE, Hand
from blackjack_contracts.game.moves import legal_moves
from blackjack_contracts.game.payouts import RETURNS, WHOLE_STAKE, payout_at, returns_on

# `odds.figures.house_edge` gives these, by game and decks, but takes seconds for each.
HOUSE_EDGES: dict[Mode, dict[int, float]] = {
    "live": {
        4: 0.005647372410254,
        5: 0.005931642345687,
        6: 0.006121341594916,
        7: 0.006256931219728,
        8: 0.006358672394815,
    },
    "single": {
        4: 0.005252906729091,
        5: 0.005557669697939,
        6: 0.005760728925566,
        7: 0.005905769533599,
        8: 0.006014115112610,
    },
}

CAUSES = (
    "model_play",
    "declined_doubles",
    "declined_splits",
    "other_moves",
    "expiries",
    "insurance",
    "surrender",
    "rounding",
)
# A forged round raises one of these, and `verify` says what is wrong with it.
_FORGED = (LookupError, ValueError, ZeroDivisionError)

Gains = dict[str, float]  # The bettors' mean gain in minor units, by cause.


class Theory(NamedTuple):
    gains: Gains
    decisions: int  # There is one for each bettor and hand that a window asked about.
    expired: int
    growth: list[float]  # This is the test martingale's growth, for the exact bound.


class VoidWorth(NamedTuple):
    """What a void round was worth to its bettors, in minor units."""

    worth: float  # What the bettors stood to gain, on average, if the round had gone on.
    luck: float  # The part of that which the cards had brought.


def decks_of(round_: RecordedRound) -> int | None:
    """Return the round's decks, or None if the record lacks its start or any possible rules."""
    return decks_in(round_.config["rules"]) if round_.config and round_.opened else None


def theory_of(round_: RecordedRound) -> Theory | None:
    """Value a settled round. Return None if it is incomplete, or no table could have played it."""
    if round_.config is None or (decks := decks_of(round_)) is None:
        return None
    try:
        return _Valuation(round_, round_.config["mode"], decks).theory()
    except _FORGED:
        return None


def worth_of_void(round_: RecordedRound) -> VoidWorth | None:
    """Value a void round by the cards that were face up. Return None as `theory_of` does."""
    if round_.config is None or (decks := decks_of(round_)) is None:
        return None
    mode = round_.config["mode"]
    try:
        if round_.of("card_dealt"):
            return _Valuation(round_, mode, decks).void_worth()
        staked = sum(each["staked"] for each in round_.of("player_settled"))
        return VoidWorth(-staked * HOUSE_EDGES[mode][decks], 0)
    except _FORGED:
        return None


class _Valuation:
    def __init__(self, round_: RecordedRound, mode: Mode, decks: int) -> None:
        self._round, self._mode, self._decks = round_, mode, decks
        self._lines: list[SettlementLineData] = [
            line for each in round_.of("player_settled") for line in each["lines"]
        ]
        self._money: Counter[tuple[str, str]] = Counter()  # By kind and box.
        for line in self._lines:
            self._money[line["kind"], line["hand"][0]] += line["stake"]
        dealt = round_.of("card_dealt")
        boxes = [event["hand"] for event in dealt].index(DEALER)
        self._deal = [VALUE[event["card"]] for event in dealt[: 2 * boxes + 1]]
        self._play = play_against(mode, decks, self._deal[boxes])
        self._edge = HOUSE_EDGES[mode][decks]
        first_stakes = {box: stake for (kind, box), stake in self._money.items() if kind == "bet"}
        self._martingale = TestMartingale(first_stakes, self._edge)
        self._gains = dict.fromkeys(CAUSES, 0.0)
        self._answered = self._expired = 0
        self._silent_stakes = 0  # The stakes that had no answer in the last window.
        # The open window's answers, by player and hand.
        self._answers: dict[tuple[str, str], str] = {}
        self._offers: dict[str, OfferData] = {}  # The latest window's offers, by hand.
        self._done: set[str] = set()  # The hands that have stood or doubled.

    def theory(self) -> Theory:
        growth = growth_of(self._martingale.multiples(self._replay()))
        return Theory(self._gains, self._answered + self._expired, self._expired, growth)

    def void_worth(self) -> VoidWorth:
        view = self._replay()
        worth = self._gains["insurance"] + sum(
            self._worth_now(settled["player"], line, view)
            for settled in self._round.of("player_settled")
            for line in settled["lines"]
        )
        return VoidWorth(worth, worth - sum(self._gains.values()))

    def _replay(self) -> RoundView:
        for event, view in self._round.replay():
            self._take(typed(event), view)
        for line in self._lines:
            self._value_line(line, view)
        return view

    def _take(self, event: StoredEvent, before: RoundView) -> None:
        match event["type"]:
            case "window_opened":
                self._offers = event["hands"]
            case "action_taken":
                self._answered += 1
                self._answers[event["player"], event["hand"]] = event["action"]
            case "window_closed":
                silent = before.unanswered() if event["by"] == "expiry" else []
                self._expired += len(silent)
                self._silent_stakes = sum(before.stake_on(*each) for each in silent)
                self._answers = {}
            case "hand_moved":
                if self._money["bet", event["hand"][0]]:
                    self._value_move(before.hands[event["hand"]], event["move"], event["by"])
            case "card_dealt" | "bet_placed" | "bet_cancelled" | "player_settled":
                pass  # The settlements give the stakes, and the view gives the cards.
            case _ if event["type"] in OUTSIDE_PLAY:
                pass
            case _:
                assert_never(event)

    def _value_move(self, seen: HandView, move: Move, by: str) -> None:
        hand, box, play, gains = _able_to(move, seen), seen.name[0], self._play, self._gains
        holding = Holding.of(hand)
        best = play.worth(holding)
        worth = best if move == play.move(holding) else play.worth_of(holding, move)
        self._martingale.note_move(hand, move, best, worth)
        if move in ("stand", "double"):
            self._done.add(hand.name)
        if self._mode == "single":
            cause = "expiries" if by == "expiry" else "other_moves"
            gains[cause] -= self._money["bet", box] * (best - worth)
        elif move in ("double", "split"):
            declined = self._money["bet", box] - self._money[move, box] - self._silent_stakes
            gains[f"declined_{move}s"] -= declined * worth / 2
            gains["expiries"] -= self._silent_stakes * worth / 2

    def _value_line(self, line: SettlementLineData, view: RoundView) -> None:
        stake, gains = line["stake"], self._gains
        match line["kind"]:
            case "bet":
                gains["model_play"] -= stake * self._edge
                # A blackjack on an odd stake loses a fraction of a minor unit.
                fraction = stake * RETURNS["blackjack"] % WHOLE_STAKE / WHOLE_STAKE
                gains["rounding"] -= _chance_of_paid_blackjack(self._decks) * fraction
            case "insurance":
                tens = IN_A_DECK[10] * self._decks - self._deal.count(10)
                unseen = len(DECK) * self._decks - len(self._deal)
                returned = returns_on("insurance")["win"] / WHOLE_STAKE
                gains["insurance"] += stake * (returned * tens / unseen - 1)
            case "double" | "split":
                pass  # `_value_move` has valued it.
            case kind:
                assert_never(kind)
        if line["outcome"] == "surrender":
            standing = self._standing(view.hands[line["hand"]])
            gains["surrender"] += line["payout"] - stake * (1 + standing)

    def _worth_now(self, player: str, line: SettlementLineData, view: RoundView) -> float:
        """Return the mean gain of a wager on a hand that may still have moves to make."""
        name, stake = line["hand"], line["stake"]
        match line["kind"]:
            case "insurance":
                return 0  # `_value_line` has valued it, and no move changes its worth.
            case "bet" | "double" | "split":
                pass
            case kind:
                assert_never(kind)
        answer = self._answers.get((player, name))
        if answer == "surrender":
            return payout_at(stake, self._offers[name]["price"] or 0) - stake
        seen = view.hand(name)
        if seen.total > 21:
            return -stake
        if name in self._done:
            return stake * self._standing(seen)
        if line["kind"] == "double" or not seen.cards:
            # The double is funded but not yet played, and the first stake's worth includes it.
            return 0
        holding = Holding.of(_able_to("stand", seen))
        asked = self._offers[name]["options"] if name in self._offers else []
        is_unfunded = answer == "decline" and self._play.move(holding) in asked
        return stake * self._play.worth(holding) / (2 if is_unfunded else 1)

    def _standing(self, seen: HandView) -> float:
        return self._play.worth_of(Holding.of(_able_to("stand", seen)), "stand")


def _able_to(move: Move, seen: HandView) -> Hand:
    hand = Hand.of(seen.name, seen.cards)
    if len(hand.cards) < 2 or hand.is_bust or move not in legal_moves(hand):
        raise ValueError(f"hand {hand.name} can't {move}")
    return hand


def _chance_of_paid_blackjack(decks: int) -> float:
    """Return the chance that a hand is a blackjack, and the dealer's is not."""
    size, aces, tens = len(DECK) * decks, IN_A_DECK[1] * decks, IN_A_DECK[10] * decks
    players = 2 * aces * tens / (size * (size - 1))
    dealers_too = 2 * (aces - 1) * (tens - 1) / ((size - 2) * (size - 3))
    return players * (1 - dealers_too)
