"""Cards, totals and money as rich text. Each reads just as well without its colour."""

from collections.abc import Iterable

from rich.text import Text

from blackjack.common.amounts import format_money

_SUIT_SIGNS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}


def rank_and_suit(card: str) -> tuple[str, str]:
    """`TH` as a person knows it: 10 and ♥."""
    return card[0].replace("T", "10"), _SUIT_SIGNS[card[1]]


def card_style(card: str) -> str:
    """Ink on a white face, so that it looks the same on a dark terminal and a light one."""
    return f"{'red3' if card[1] in 'DH' else 'grey0'} on grey100"


def card_text(card: str) -> Text:
    return Text.assemble(("".join(rank_and_suit(card)), card_style(card)))


def cards_text(cards: Iterable[str]) -> Text:
    return Text(" ").join(map(card_text, cards))


def total_text(total: int, *, soft: bool = False, blackjack: bool = False) -> Text:
    if blackjack:
        return Text("blackjack", "bold yellow")
    if total > 21:
        return Text(f"{total} bust", "red")
    return Text(f"soft {total}" if soft and total < 21 else str(total), "bold")


def money_text(minor_units: int, currency: str) -> Text:
    return Text(format_money(minor_units, currency))


def gain_text(minor_units: int, currency: str) -> Text:
    """A gain or a loss, with its sign."""
    style = "green" if minor_units > 0 else "red" if minor_units < 0 else ""
    return Text(format_money(minor_units, currency, signed=True), style)
