"""Text for people: counts, lists and cards in words, and other people's text made safe to show."""

from collections.abc import Mapping

_SUITS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}


def printable(text: str) -> str:
    """Spell out control characters, escapes and direction marks, as in `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def card_name(card: str) -> str:
    """Write `TH` as 10♥."""
    return card[0].replace("T", "10") + _SUITS[card[1]]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: list[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def rule_value(value: object) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{name} {rule_value(each)}' for name, each in value.items())})"
    return "none" if value is None else str(value)


def rule_changes(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return [
        "other surrender prices"
        if rule == "surrender_prices"
        else f"{rule} {rule_value(before[rule])} → {rule_value(after[rule])}"
        for rule in after
        if before[rule] != after[rule]
    ]
