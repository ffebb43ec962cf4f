"""What a wager returns."""

from blackjack_contracts.fields import Outcome
from blackjack_contracts.game.cards import Hand

WHOLE_STAKE = 10_000  # In basis points.

Result = tuple[Outcome, int]  # With what it returns, stake included, in basis points.

VOID: Result = ("void", 10_000)
_BLACKJACK: Result = ("blackjack", 25_000)
_WIN: Result = ("win", 20_000)
_PUSH: Result = ("push", 10_000)
_LOSE: Result = ("lose", 0)
_INSURANCE_WINS: Result = ("win", 30_000)


def result_of(hand: Hand, dealer: Hand) -> Result:
    if hand.is_bust:
        return _LOSE
    if dealer.is_blackjack:
        return _PUSH if hand.is_blackjack else _LOSE
    if hand.is_blackjack:
        return _BLACKJACK
    if dealer.is_bust or hand.total > dealer.total:
        return _WIN
    return _PUSH if hand.total == dealer.total else _LOSE


def insurance_against(dealer: Hand) -> Result:
    return _INSURANCE_WINS if dealer.is_blackjack else _LOSE
