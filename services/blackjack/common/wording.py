"""Small things as people say them."""

_SUITS = {"C": "♣", "D": "♦", "H": "♥", "S": "♠"}


def card_name(card: str) -> str:
    """`TH` as 10♥."""
    return card[0].replace("T", "10") + _SUITS[card[1]]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(items: list[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
