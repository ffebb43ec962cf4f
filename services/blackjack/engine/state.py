"""A table's state. Events alone write it, so the events rebuild it."""

from dataclasses import dataclass, field
from typing import Literal

from orjson import loads

from blackjack.engine.config import TableConfig
from blackjack_contracts.fields import Json
from blackjack_contracts.game.round import BrokenInvariant, Round
from blackjack_contracts.game.shoe import Shoe

NO_EVENT = "0" * 64

Answered = dict[str, tuple[int, Json]]  # By id: the seq of its first answer, and the command.


PLAYER_IDS_MAX = 16  # An honest player is refused a few times in a round at most.
SHARED_IDS_BASE = 256  # Players without a bet share one quota: this, plus `max_players`.


@dataclass(slots=True)
class Quota:
    """A bound on the ids that a round remembers of refused commands and of cancelled bets.

    A legal action is never charged or barred, since the game itself bounds those. Bets and actions
    have a quota each, so that no flood on one topic changes an answer on the other.
    """

    by_player: dict[str, int] = field(default_factory=dict)
    shared: int = 0

    def charge(self, player: str, ids: int, *, has_bet: bool) -> None:
        self.by_player[player] = self.by_player.get(player, 0) + ids
        if not has_bet:
            self.shared += ids

    def is_spent_by(self, player: str) -> bool:
        return self.by_player.get(player, 0) >= PLAYER_IDS_MAX

    def is_spent_by_all(self, max_players: int) -> bool:
        return self.shared >= SHARED_IDS_BASE + max_players


@dataclass(slots=True, kw_only=True)
class TableRound(Round):
    """A round of the game, with its commitment and the commands that it has answered."""

    number: int
    id: str
    commitment: str
    key_id: str
    not_before: int | None = None
    bet_time: int | None = None  # When the latest bet was queued, or else its own time.

    withdrawn: set[tuple[str, str]] = field(default_factory=set)  # Each player and id.
    # As `Answered`, but each command is kept as JSON text, which is smaller and quicker to free.
    answered: dict[str, tuple[int, bytes]] = field(default_factory=dict)
    bet_quota: Quota = field(default_factory=Quota)
    action_quota: Quota = field(default_factory=Quota)

    record: list[bytes] = field(default_factory=list)  # The events that rebuild this round.
    shoe: Shoe | None = field(default=None, compare=False, repr=False)  # A cache, and secret.

    def command_of(self, id_: str) -> Json:
        """Return the command that the round has answered under this id."""
        command: Json = loads(self.answered[id_][1])
        return command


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
    ended_round: TableRound | None = None  # Only within the command that ends it.

    seq: int = 0
    head: str = NO_EVENT
    time: int = 0

    def open_round(self) -> TableRound:
        if self.round is None:
            raise BrokenInvariant("no round is open")
        return self.round
