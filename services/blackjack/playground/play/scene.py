"""What is on the screen at one moment, as plain values: it is drawn again only when they change."""

from dataclasses import dataclass

ENTER = "enter"
LEAVE = "q"


@dataclass(frozen=True)
class Spot:
    """A hand's place on the table."""

    name: str
    cards: tuple[str, ...] = ()
    stake: int = 0  # All of the player's money on it, insurance aside.
    note: str = ""  # Such as "doubled", or the outcome.
    gain: int | None = None  # Once it is settled.
    is_asked: bool = False


@dataclass(frozen=True)
class Prompt:
    """What the table says, and the keys that answer it: each as it is written, with its meaning."""

    text: str
    keys: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Countdown:
    seconds_left: int
    seconds: int


@dataclass(frozen=True)
class Scene:
    title: str
    currency: str
    balance: int
    dealer: Spot
    hands: tuple[Spot, ...]
    news: str
    gain: int | None  # Of the round that the news is about.
    prompt: Prompt
    countdown: Countdown | None = None
