"""A house edge as measured: a model bettor plays the real engine, on every core.

Rounds are played in batches that each have a seed of their own, and the sums are whole numbers,
so the result depends on the seed alone and not on how many processes share the work.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import count
from math import sqrt

from blackjack.engine.inputs import CommandEnvelope, Commitment, SeedSource
from blackjack.engine.play import new_table, play
from blackjack.engine.state import TableRound, TableState
from blackjack.odds.hands import Holding, play_against
from blackjack_contracts.commands import COMMAND, OpenTable
from blackjack_contracts.event_data import EventData
from blackjack_contracts.fields import Json, Mode
from blackjack_contracts.game.cards import VALUE
from blackjack_contracts.game.moves import cost_of
from blackjack_contracts.game.round import BrokenInvariant
from blackjack_contracts.game.shoe import commitment_to
from blackjack_contracts.rules import RuleChoices

HANDS = 3
STAKE = 100  # Even, so that 3:2 is paid in full.
BATCH_ROUNDS = 1000  # A batch takes under a second, so progress moves and Ctrl-C is prompt.

_STAKES = {str(box): STAKE for box in range(1, HANDS + 1)}


@dataclass(frozen=True)
class Measure:
    """Sums over rounds of the bettor's gain. A round is one sample: its hands share a dealer."""

    rounds: int = 0
    gain: int = 0
    squares: int = 0

    def __add__(self, other: "Measure") -> "Measure":
        return Measure(
            self.rounds + other.rounds, self.gain + other.gain, self.squares + other.squares
        )

    @property
    def house_edge(self) -> float:
        return -self.gain / (self.rounds * HANDS * STAKE)

    @property
    def round_deviation(self) -> float:
        """The standard deviation of a round's result, in stakes."""
        return sqrt((self.squares - self.gain**2 / self.rounds) / (self.rounds - 1)) / STAKE

    @property
    def standard_error(self) -> float:
        return self.round_deviation / HANDS / sqrt(self.rounds)


def batches(mode: Mode, decks: int, rounds: int, seed: int, pool: Executor) -> Iterator[Measure]:
    firsts = range(0, rounds, BATCH_ROUNDS)
    sizes = [min(BATCH_ROUNDS, rounds - first) for first in firsts]
    seeds = [f"{seed}/{first}" for first in firsts]
    return pool.map(partial(play_batch, mode, decks), sizes, seeds)


def play_batch(mode: Mode, decks: int, rounds: int, seed: str) -> Measure:
    bettor = _ModelBettor(mode, decks, SeededVault(seed))
    gains = [bettor.play_round() for _ in range(rounds)]
    return Measure(rounds, sum(gains), sum(gain * gain for gain in gains))


class SeededVault(SeedSource):
    def __init__(self, seed: str) -> None:
        self._seed = seed

    def commitment_for(self, table: TableState, cause: str) -> Commitment:
        round_id = str(table.rounds_opened + 1)
        return Commitment(round_id, commitment_to(self._seed_of(round_id)), "simulation")

    def seed(self, round_: TableRound) -> bytes:
        return self._seed_of(round_.id)

    def _seed_of(self, round_id: str) -> bytes:
        return sha256(f"{self._seed}/{round_id}".encode()).digest()


class _ModelBettor:
    """Funds every double and split, plays a single game best, and never insures or surrenders."""

    def __init__(self, mode: Mode, decks: int, seeds: SeedSource) -> None:
        opening = OpenTable(
            id="open", table="t", mode=mode, currency="XXX", rules=RuleChoices(decks=decks)
        )
        self._table, self._seeds, self._ids = new_table(opening), seeds, count()
        play(self._table, CommandEnvelope(opening, opening.model_dump(exclude_none=True)), seeds)

    def play_round(self) -> int:
        """Play one round, and return the bettor's gain."""
        round_ = self._table.open_round()
        bet = {"type": "place_bet", "player": "p", "currency": "XXX", "stakes": _STAKES}
        events = self._send(round_, bet)
        while self._table.round is round_:
            events = self._send(round_, self._answer(round_))
        return sum([f["payout"] - f["staked"] for f in events if f["type"] == "player_settled"])

    def _answer(self, round_: TableRound) -> Json:
        if (window := round_.window) is None:
            raise BrokenInvariant("the round waits for nothing")
        if window.kind not in ("turn", "double", "split"):
            return {"type": "expire", "window": window.number}  # An expiry declines any offer.
        (hand,) = window.hands
        if window.kind == "turn":
            model = play_against("single", round_.rules["decks"], VALUE[round_.dealer.cards[0]])
            move = model.move(Holding.of(round_.hands[hand]))
        else:
            move = window.kind
        answer: Json = {"type": move, "player": "p", "window": window.number, "hand": hand}
        return answer | {"amount": cost} if (cost := cost_of(move, STAKE)) else answer

    def _send(self, round_: TableRound, fields: Json) -> list[EventData]:
        body = fields | {"id": str(next(self._ids)), "table": "t", "round_id": round_.id}
        events = play(
            self._table, CommandEnvelope(COMMAND.validate_python(body), body), self._seeds
        )
        if events[0]["type"] in ("command_rejected", "command_stale"):
            raise BrokenInvariant(f"the table refused the model bettor's {body['type']}")
        return events
