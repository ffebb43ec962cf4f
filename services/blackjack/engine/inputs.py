"""What the engine is given from outside: a command with its time, and the house's secrets."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.commands import Command
from blackjack_contracts.fields import Json
from blackjack_contracts.game.round import BrokenInvariant
from blackjack_contracts.game.shoe import Shoe, ShuffledShoe, mix_of
from blackjack_contracts.versions import DEFAULTS, FORMAT_VERSION


@dataclass(slots=True)
class CommandEnvelope:
    """A command as it reached a table."""

    command: Command
    body: Json  # As sent, for the record.
    time: int = 0
    queued: int | None = None
    waited_through_restore: bool = False  # Then an aborted batch may have played it once.
    version: int = FORMAT_VERSION  # Of its events. An audit replays them in their own.
    defaults: int = DEFAULTS  # An audit replays a command under the edition that it had.


def arrival_of(envelope: CommandEnvelope, table: TableState) -> int:
    """The broker's time if there is one, since a batch that is played again has the same."""
    return table.time if envelope.queued is None else envelope.queued


class Commitment(NamedTuple):
    round_id: str
    seed_hash: str
    key_id: str


class SeedSource(Protocol):
    """Where seeds come from: the master keys in play, and the record itself in an audit."""

    def commitment_for(self, table: TableState, cause: str) -> Commitment:
        """Bind the house to the seed of the table's next round."""

    def seed(self, round_: TableRound) -> bytes | None:
        """The round's seed, or None if it is lost."""

    def has(self, key_id: str) -> bool:
        return True

    def shoe(self, round_: TableRound, decks: int) -> Shoe:
        """Return the round's cards, once its bets have closed. Tests stack the shoe here."""
        seed = self.seed(round_)
        if seed is None:
            raise BrokenInvariant("the round's seed is lost")
        mix = mix_of([bettor.client_seed for bettor in round_.bettors.values()])
        return ShuffledShoe(seed, mix, decks)
