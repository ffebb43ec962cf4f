"""The chart by which the croupier plays the live table's shared hands, and a silent player's."""

from blackjack_contracts.fields import Move
from blackjack_contracts.game.cards import Hand, value_name
from blackjack_contracts.game.moves import may_double, may_split

# H hit, S stand, P split, D double (or hit, where a double is not allowed).
_COLUMNS = "23456789TA"
_ROWS = {
    #           23456789TA
    "hard 7":  "HHHHHHHHHH",
    "hard 8":  "HHHHHHHHHH",
    "hard 9":  "HDDDDHHHHH",
    "hard 10": "DDDDDDDDHH",
    "hard 11": "DDDDDDDDHH",
    "hard 12": "HHSSSHHHHH",
    "hard 13": "SSSSSHHHHH",
    "hard 14": "SSSSSHHHHH",
    "hard 15": "SSSSSHHHHH",
    "hard 16": "SSSSSHHHHH",
    "hard 17": "SSSSSSSSSS",
    "soft 13": "HHHHHHHHHH",
    "soft 14": "HHHHHHHHHH",
    "soft 15": "HHHHHHHHHH",
    "soft 16": "HHHHHHHHHH",
    "soft 17": "HHHHHHHHHH",
    "soft 18": "SSSSSSSHHH",
    "soft 19": "SSSSSSSSSS",
    "soft 20": "SSSSSSSSSS",
    "pair 2":  "HHPPPPHHHH",
    "pair 3":  "HHPPPPHHHH",
    "pair 4":  "HHHHHHHHHH",
    "pair 5":  "DDDDDDDDHH",
    "pair 6":  "HPPPPHHHHH",
    "pair 7":  "PPPPPPHHHH",
    "pair 8":  "PPPPPPPPHH",
    "pair 9":  "PPPPPSPPSS",
    "pair T":  "SSSSSSSSSS",
    "pair A":  "PPPPPPPPPH",
}  # fmt: skip
_MOVES: dict[str, Move] = {"H": "hit", "S": "stand", "P": "split", "D": "double"}


def chart_move(hand: Hand, dealer_card: str) -> Move:
    row = f"pair {value_name(hand.cards[0])}" if may_split(hand) else _row_by_total(hand)
    move = _move_at(row, dealer_card)
    return "hit" if move == "double" and not may_double(hand) else move


def silent_move(hand: Hand, dealer_card: str) -> Move:
    """The chart's move for an absent player, who can't add money to double or to split."""
    return "stand" if _move_at(_row_by_total(hand), dealer_card) == "stand" else "hit"


def _move_at(row: str, dealer_card: str) -> Move:
    return _MOVES[_ROWS[row][_COLUMNS.index(value_name(dealer_card))]]


def _row_by_total(hand: Hand) -> str:
    if hand.soft:
        return f"soft {min(max(hand.total, 13), 20)}"
    return f"hard {min(max(hand.total, 7), 17)}"
