"""Cards, hands and money as rich text. Each reads just as well without its colour."""

from collections.abc import Iterable

from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.wording import card_name
from blackjack_contracts.client.view import HandView


def card_style(card: str) -> str:
    """Ink on a white face, so that it looks the same on a dark terminal and a light one."""
    return f"{'red3' if card[1] in 'DH' else 'grey0'} on grey100"


def card_text(card: str) -> Text:
    return Text.assemble((card_name(card), card_style(card)))


def cards_text(cards: Iterable[str]) -> Text:
    return Text(" ").join(map(card_text, cards))


def hand_name(name: str) -> str:
    return "Dealer" if name == "dealer" else f"Hand {name}"


def total_text(hand: HandView) -> Text:
    if not hand.cards:
        return Text()
    if hand.is_blackjack:
        return Text("blackjack", "bold yellow")
    if hand.total > 21:
        return Text(f"{hand.total} bust", "red")
    return Text(f"soft {hand.total}" if hand.soft and hand.total < 21 else str(hand.total), "bold")


def hand_text(hand: HandView) -> Text:
    """Its cards, and their total."""
    return Text("  ").join([cards_text(hand.cards), total_text(hand)]) if hand.cards else Text()


def gain_text(minor_units: int, currency: str) -> Text:
    """A gain or a loss, with its sign."""
    style = "green" if minor_units > 0 else "red" if minor_units < 0 else ""
    return Text(format_money(minor_units, currency, signed=True), style)
