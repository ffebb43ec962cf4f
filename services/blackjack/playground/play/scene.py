"""What is on the screen, as plain values. The screen is redrawn only when they change."""

from collections.abc import Collection
from dataclasses import dataclass

from blackjack_contracts.client import HandView, RoundView
from blackjack_contracts.fields import Mode
from blackjack_contracts.game.moves import BOXES

ENTER = "enter"
LEAVE = "q"

_NOTES = {"double": "doubled", "insurance": "insured"}
_OUTCOMES = {"blackjack": "win", "surrender": "sold"}  # The hand's own label says blackjack.


@dataclass(frozen=True)
class Spot:
    """A hand as it is shown, with the player's money on it."""

    name: str
    cards: tuple[str, ...] = ()
    stake: int = 0  # All of the player's money on it, insurance aside.
    note: str = ""  # Such as "doubled", or the outcome.
    gain: int | None = None  # This is None until the hand is settled.
    is_asked: bool = False

    @property
    def hand(self) -> HandView:
        return HandView(self.name, list(self.cards))


@dataclass(frozen=True)
class Prompt:
    """A question, and the keys that answer it. Each key has its label and its meaning."""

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
    gain: int | None  # What the player gained in the round that the news is about.
    prompt: Prompt
    countdown: Countdown | None = None


def spots_in(
    round_: RoundView, mode: Mode, player: str, asked: str | None, surrendered: Collection[str]
) -> tuple[Spot, ...]:
    """Each hand has a spot before its first card, so that the deal moves nothing aside."""
    staked = {wager.hand[0] for wager in round_.wagers.get(player, ())}
    undealt = (BOXES[mode] if mode == "live" else staked) - {name[0] for name in round_.hands}
    hands = {name: HandView(name) for name in undealt} | round_.hands
    return tuple(
        _spot(round_, player, hands[name], is_asked=name == asked, is_sold=name in surrendered)
        for name in sorted(hands)
    )


def _spot(round_: RoundView, player: str, hand: HandView, *, is_asked: bool, is_sold: bool) -> Spot:
    cards = tuple(hand.cards)
    if settled := round_.settlements.get(player):
        lines = [ln for ln in settled.lines if ln.hand == hand.name and ln.kind != "insurance"]
        if lines:
            note = _OUTCOMES.get(lines[0].outcome, lines[0].outcome)
            return Spot(hand.name, cards, note=note, gain=sum(ln.payout - ln.stake for ln in lines))
    wagers = [wager for wager in round_.wagers.get(player, ()) if wager.hand == hand.name]
    stake = sum(wager.stake for wager in wagers if wager.kind != "insurance")
    note = "sold" if is_sold else _NOTES.get(wagers[-1].kind, "") if wagers else ""
    return Spot(hand.name, cards, stake, note, is_asked=is_asked)
