"""The fairness proof: a round's seed against its commitment, and its cards against the shuffle."""

from dataclasses import dataclass, field
from typing import assert_never

from blackjack.audit.event_types import OUTSIDE_PLAY
from blackjack.record.rounds import RecordedRound
from blackjack_contracts.event_data import (
    StoredBetPlaced,
    StoredCardDealt,
    StoredEvent,
    StoredRoundOpened,
)
from blackjack_contracts.fields import Json
from blackjack_contracts.game.cards import DECK
from blackjack_contracts.game.shoe import ShuffledShoe, mix_of
from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN, PLAYERS_MAX

CARDS_MAX = len(DECK) * DECKS_MIN  # This is the smallest shoe. No round can take so many.


@dataclass(slots=True)
class Deal:
    """The events of a round that the proof needs: its opening, its standing bets and its cards."""

    opened: StoredRoundOpened
    bets: dict[str, StoredBetPlaced] = field(default_factory=dict)  # By player, as placed.
    dealt: list[StoredCardDealt] = field(default_factory=list)

    def take(self, event: StoredEvent) -> None:
        match event["type"]:
            case "card_dealt":
                if len(self.dealt) < CARDS_MAX:
                    self.dealt.append(event)
            case "bet_placed":
                if len(self.bets) < PLAYERS_MAX:
                    self.bets[event["player"]] = event
            case "bet_cancelled":
                self.bets.pop(event["player"], None)
            case "window_opened" | "action_taken" | "window_closed" | "hand_moved":
                pass
            case _ if event["type"] == "player_settled" or event["type"] in OUTSIDE_PLAY:
                pass
            case _:
                assert_never(event)

    @property
    def cards(self) -> list[str]:
        return [event["card"] for event in self.dealt]

    @property
    def mix(self) -> bytes:
        return mix_of([bet["client_seed"] for bet in self.bets.values()])

    def shuffled(self, seed: bytes, decks: int) -> list[str]:
        """Return the cards that the seeds give, as many as were dealt."""
        shoe = ShuffledShoe(seed, self.mix, decks)
        return [shoe[position] for position in range(len(self.dealt))]

    def likeliest_decks(self, seed: bytes) -> int:
        """Return the number of decks that fits the cards best, for a round without stated rules."""

        def fit(decks: int) -> int:
            return sum(map(str.__eq__, self.shuffled(seed, decks), self.cards))

        return max(range(DECKS_MIN, DECKS_MAX + 1), key=fit)


def decks_in(rules: Json) -> int | None:
    """Return the number of decks in the rules, or None if no table can have that number."""
    decks = rules.get("decks")
    return decks if type(decks) is int and DECKS_MIN <= decks <= DECKS_MAX else None


def is_client_seeded(round_: RecordedRound) -> bool:
    """Return whether any bet that stood at the deal had a client seed."""
    cancelled = {event["bet"] for event in round_.of("bet_cancelled")}
    return any(bet["client_seed"] for bet in round_.of("bet_placed") if bet["bet"] not in cancelled)
