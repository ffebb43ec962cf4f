"""The hands that may be bet on, the moves that a hand may make, and what they cost."""

from collections.abc import Collection
from typing import assert_never

from blackjack_contracts.fields import Mode, Option
from blackjack_contracts.game.cards import VALUE, Hand

BOXES: dict[Mode, frozenset[str]] = {"live": frozenset("123"), "single": frozenset("12345")}
FEWEST_BOXES: dict[Mode, int] = {"live": 1, "single": 2}
DEALER_STANDS_FROM = 17  # Soft 17 too.


def may_bet_on(mode: Mode, boxes: Collection[str]) -> bool:
    return len(boxes) >= FEWEST_BOXES[mode] and BOXES[mode].issuperset(boxes)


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


def cost_of(action: Option, stake: int) -> int | None:
    """The money that an action adds to a hand's `stake`, or None if it brings none."""
    match action:
        case "hit" | "stand" | "decline" | "surrender":
            return None
        case "double" | "split":
            return stake
        case "insure":
            return stake // 2
        case _:
            assert_never(action)
