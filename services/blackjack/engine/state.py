"""A table's state. Events alone write it, so the events rebuild it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from blackjack.engine.config import TableConfig
from blackjack.engine.event_data import OfferData
from blackjack.engine.quota import Quota
from blackjack_contracts.fields import Json, Option, WagerKind, WindowKind
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.shoe import Shoe

DEALER = "dealer"
NO_EVENT = "0" * 64

Answered = dict[str, tuple[int, Json]]  # By id: the seq of its first answer, and the command.


class BrokenInvariant(Exception):
    """The table is in a state that the rules can't reach."""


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
    number: int
    id: str
    commitment: str
    key_id: str

    bettors: dict[str, Bettor] = field(default_factory=dict)  # In the order placed.
    backers: dict[str, int] = field(default_factory=dict)  # How many stakes each hand carries.
    staked: dict[str, int] = field(default_factory=dict)  # First stakes, by currency.
    withdrawn: set[tuple[str, str]] = field(default_factory=set)  # Each player and id.

    dealt: bool = False
    dealer: Hand = field(default_factory=lambda: Hand(DEALER))
    hands: dict[str, Hand] = field(default_factory=dict)
    to_play: list[Hand] = field(default_factory=list)  # The first is the hand in play.
    owed_a_card: list[Hand] = field(default_factory=list)
    cards_dealt: int = 0

    window: WindowState | None = None
    just_closed: WindowState | None = None  # Until a hand moves on its answer.
    windows_opened: int = 0
    offered: set[WindowKind] = field(default_factory=set)

    answered: Answered = field(default_factory=dict)
    bet_quota: Quota = field(default_factory=Quota)
    action_quota: Quota = field(default_factory=Quota)

    record: list[bytes] = field(default_factory=list)  # The events that rebuild this round.
    shoe: Shoe | None = field(default=None, compare=False, repr=False)  # A cache, and secret.

    @property
    def is_empty(self) -> bool:
        return not self.bettors and not self.dealt

    def bet_of(self, bettor: Bettor) -> Json:
        """The place_bet command."""
        return self.answered[bettor.bet][1]

    def wagers_of(self, bettor: Bettor) -> list[WagerState]:
        """All the bettor's money. A first stake follows the first half of a split."""
        first_stakes = [
            WagerState(bettor.bet, "bet", box + "a" if box + "a" in self.hands else box, stake)
            for box, stake in bettor.stakes.items()
        ]
        return first_stakes + bettor.added


@dataclass(slots=True)
class TableState:
    id: str
    config: TableConfig
    status: Literal["open", "closing", "closed"] = "closed"
    closing_reason: str = ""
    halted: bool = False
    controls: Answered = field(default_factory=dict)  # Replaced, never changed in place.
    rounds_opened: int = 0
    round: Round | None = None
    next_config: TableConfig | None = None  # From set_rules, until the round ends.

    seq: int = 0
    head: str = NO_EVENT
    time: int = 0

    def open_round(self) -> Round:
        if self.round is None:
            raise BrokenInvariant("no round is open")
        return self.round
