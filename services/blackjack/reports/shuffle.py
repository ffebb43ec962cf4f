"""What a round's record says of its shuffle."""

from blackjack.record.rounds import RecordedRound
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN


def decks_in(rules: Json) -> int | None:
    """None unless a table can have so many."""
    decks = rules.get("decks")
    return decks if type(decks) is int and DECKS_MIN <= decks <= DECKS_MAX else None


def is_stirred(round_: RecordedRound) -> bool:
    """Whether a bet that stood at the deal had a client seed."""
    cancelled = {event["bet"] for event in round_.of("bet_cancelled")}
    return any(bet["client_seed"] for bet in round_.of("bet_placed") if bet["bet"] not in cancelled)
