"""A table's state. Events alone write it, so the events rebuild it."""

from dataclasses import dataclass, field
from typing import Literal

from blackjack.engine.config import TableConfig
from blackjack.engine.quota import Quota
from blackjack_contracts.fields import Json
from blackjack_contracts.game.round import Bettor, BrokenInvariant, Round
from blackjack_contracts.game.shoe import Shoe

NO_EVENT = "0" * 64

Answered = dict[str, tuple[int, Json]]  # By id: the seq of its first answer, and the command.


@dataclass(slots=True, kw_only=True)
class TableRound(Round):
    """A round of the game, with its commitment and the commands that it has answered."""

    number: int
    id: str
    commitment: str
    key_id: str

    withdrawn: set[tuple[str, str]] = field(default_factory=set)  # Each player and id.
    answered: Answered = field(default_factory=dict)
    bet_quota: Quota = field(default_factory=Quota)
    action_quota: Quota = field(default_factory=Quota)

    record: list[bytes] = field(default_factory=list)  # The events that rebuild this round.
    shoe: Shoe | None = field(default=None, compare=False, repr=False)  # A cache, and secret.

    def bet_of(self, bettor: Bettor) -> Json:
        """The place_bet command."""
        return self.answered[bettor.bet][1]


@dataclass(slots=True)
class TableState:
    id: str
    config: TableConfig
    status: Literal["open", "closing", "closed"] = "closed"
    closing_reason: str = ""
    halted: bool = False
    controls: Answered = field(default_factory=dict)  # Replaced, never changed in place.
    rounds_opened: int = 0
    round: TableRound | None = None
    next_config: TableConfig | None = None  # From set_rules, until the round ends.

    seq: int = 0
    head: str = NO_EVENT
    time: int = 0

    def open_round(self) -> TableRound:
        if self.round is None:
            raise BrokenInvariant("no round is open")
        return self.round
