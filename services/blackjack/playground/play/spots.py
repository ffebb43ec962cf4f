"""The hands on the screen, each with the player's money on it."""

from collections.abc import Collection

from blackjack.playground.play.scene import Spot
from blackjack_contracts.client import HandView, RoundView
from blackjack_contracts.fields import Mode
from blackjack_contracts.game.moves import BOXES

_NOTES = {"double": "doubled", "insurance": "insured"}
_OUTCOMES = {"blackjack": "win", "surrender": "sold"}  # The hand's own label says blackjack.


def before_the_deal(boxes: list[str], stakes: dict[str, int]) -> tuple[Spot, ...]:
    return tuple(Spot(box, stake=stakes.get(box, 0)) for box in boxes)


def in_round(
    round_: RoundView, mode: Mode, player: str, asked: str | None, sold: Collection[str]
) -> tuple[Spot, ...]:
    """Each hand has its place before its first card, so that the deal moves nothing aside."""
    staked = {wager.hand[0] for wager in round_.wagers.get(player, ())}
    undealt = (BOXES[mode] if mode == "live" else staked) - {name[0] for name in round_.hands}
    hands = {name: HandView(name) for name in undealt} | round_.hands
    return tuple(
        _spot(round_, player, hands[name], is_asked=name == asked, is_sold=name in sold)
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
