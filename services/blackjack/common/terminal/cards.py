"""Cards, hands and results as rich text. Each reads just as well without its colour."""

from collections.abc import Iterable

from rich.text import Text

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.wording import card_name
from blackjack_contracts.client.view import HandView


def card_style(card: str) -> str:
    """A card has a white background, so it looks the same on a dark terminal and a light one."""
    return f"{'red3' if card[1] in 'DH' else 'grey0'} on grey100"


def cards_text(cards: Iterable[str]) -> Text:
    return Text(" ").join(Text.assemble((card_name(card), card_style(card))) for card in cards)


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
    return Text("  ").join([cards_text(hand.cards), total_text(hand)]) if hand.cards else Text()


def hand_line(hand: HandView, name_width: int = 8) -> Text:
    """Return the hand's name, cards and total, as in `Hand 1  10♥ K♠  20`."""
    name = hand_name(hand.name)
    return Text.assemble(name.ljust(name_width), hand_text(hand)) if hand.cards else Text(name)


def gain_style(minor_units: int) -> str:
    return "green" if minor_units > 0 else "red" if minor_units < 0 else ""


def gain_text(minor_units: int, currency: str) -> Text:
    return Text(format_money(minor_units, currency, signed=True), gain_style(minor_units))


def outcome_text(outcome: str, gain: int, currency: str) -> Text:
    """Return how one wager ended, as in `win +5.00`."""
    return Text(f"{outcome} {format_amount(gain, currency, signed=True)}", gain_style(gain))


def result_text(staked: int, payout: int, currency: str) -> Text:
    """Return one player's result, to follow the player's name."""
    stake, paid = format_money(staked, currency), format_money(payout, currency)
    return Text.assemble(
        f"staked {stake} and was paid {paid}: ", gain_text(payout - staked, currency)
    )
