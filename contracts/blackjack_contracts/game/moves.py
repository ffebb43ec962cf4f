"""The moves that a hand may make."""

from blackjack_contracts.fields import Option
from blackjack_contracts.game.cards import VALUE, Hand

DEALER_STANDS_FROM = 17  # Soft 17 too.


def may_double(hand: Hand) -> bool:
    return hand.is_first_two_cards and 8 <= hand.hard_total <= 11


def may_split(hand: Hand) -> bool:
    return hand.is_first_two_cards and VALUE[hand.cards[0]] == VALUE[hand.cards[1]]


def may_surrender(hand: Hand) -> bool:
    return not (hand.is_blackjack or hand.is_bust or hand.doubled)


def legal_moves(hand: Hand) -> list[Option]:
    moves: list[Option] = ["hit", "stand"]
    if may_double(hand):
        moves.append("double")
    if may_split(hand):
        moves.append("split")
    return moves
