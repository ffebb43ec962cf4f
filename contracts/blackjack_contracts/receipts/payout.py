"""A slip's bet, actions and settlement, held against the hands as they were played."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from blackjack_contracts.fields import Move
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.moves import may_surrender
from blackjack_contracts.game.results import VOID, WHOLE_STAKE, Result, insurance_against, result_of
from blackjack_contracts.game.shoe import mix_of
from blackjack_contracts.receipts.entries import RoundEntry, Slip, SlipAction, SlipBet
from blackjack_contracts.receipts.play import DEALER
from blackjack_contracts.receipts.text import NotProven


class _Wager(NamedTuple):
    ref: str | None
    kind: str
    hand: str
    stake: int


def check_slip(entry: RoundEntry, slip: Slip, hands: dict[str, Hand]) -> None:
    standing, settlement = [bet for bet in slip.bets if not bet.cancelled], slip.settlement
    if not (standing or slip.actions or settlement):
        return  # All that the player sent was refused, or taken back.
    if len(standing) != 1 or settlement is None or settlement.currency != standing[0].currency:
        raise NotProven("the slip does not have one bet, and its settlement in the same currency")
    if entry.mode == "single":
        _check_single(entry, slip, standing[0], hands)
    wagers = list(_wagers(slip, standing[0], hands))
    if wagers != [(line.ref, line.kind, line.hand, line.stake) for line in settlement.lines]:
        raise NotProven("the wagers that were settled are not those that the player made")
    sold = {each.hand for each in slip.actions if each.action == "surrender"}
    for wager, line in zip(wagers, settlement.lines, strict=True):
        outcome, rate = VOID if entry.outcome == "void" else _result(wager, entry, hands, sold)
        if (line.outcome, line.payout) != (outcome, due := wager.stake * rate // WHOLE_STAKE):
            raise NotProven(
                f"the {wager.kind} on hand {wager.hand} has the payout {line.payout} "
                f"({line.outcome}), and the rules give {due} ({outcome}), in minor units"
            )
    sums = sum(wager.stake for wager in wagers), sum(line.payout for line in settlement.lines)
    if sums != (settlement.staked, settlement.payout):
        raise NotProven("the total stake or payout is not the sum of the wagers")


def _check_single(entry: RoundEntry, slip: Slip, bet: SlipBet, hands: dict[str, Hand]) -> None:
    if mix_of([bet.client_seed]).hex() != entry.mix:
        raise NotProven("the shuffle was not stirred by the player's client seed")
    if bet.stakes.keys() != {name[0] for name in hands if name != DEALER}:
        raise NotProven("the hands that were dealt are not those that the player bet on")
    chosen = [(each.hand, each.action) for each in slip.actions if each.action in get_args(Move)]
    if chosen != [(hand, move) for hand, move, by in entry.moves if by == "player"]:
        raise NotProven("the moves that were made are not those that the player chose")


def _wagers(slip: Slip, bet: SlipBet, hands: dict[str, Hand]) -> Iterator[_Wager]:
    """A first stake follows the first half of a split."""
    for box, stake in bet.stakes.items():
        yield _Wager(bet.id, "bet", box + "a" if box + "a" in hands else box, stake)
    funded = [each for each in slip.actions if each.action in ("double", "split", "insure")]
    if len({(each.hand, each.action) for each in funded}) < len(funded):
        raise NotProven("the player paid twice for one action")
    for action in funded:
        yield _funded(action, bet.stakes.get(action.hand))


def _funded(action: SlipAction, first_stake: int | None) -> _Wager:
    kind = "insurance" if action.action == "insure" else action.action
    if first_stake is None:
        raise NotProven(f"the {kind} on hand {action.hand} has no bet under it")
    if action.amount != (due := first_stake // 2 if kind == "insurance" else first_stake):
        raise NotProven(f"the {kind} on hand {action.hand} took {action.amount}, and costs {due}")
    return _Wager(action.ref, kind, action.hand + "b" if kind == "split" else action.hand, due)


def _result(wager: _Wager, entry: RoundEntry, hands: dict[str, Hand], sold: set[str]) -> Result:
    dealer, hand = hands[DEALER], hands.get(wager.hand)
    if wager.kind == "insurance" and dealer.cards[0][0] == "A":
        return insurance_against(dealer)
    if (
        hand is None
        or hand is dealer
        or wager.kind == "insurance"
        or (wager.kind == "double" and not hand.doubled)
    ):
        raise NotProven(f"the rules allow no {wager.kind} on hand {wager.hand}")
    if wager.hand not in sold:
        return result_of(hand, dealer)
    if entry.mode != "live" or wager.hand not in entry.prices or not may_surrender(hand):
        raise NotProven(f"the rules allow no surrender of hand {wager.hand}")
    return "surrender", entry.prices[wager.hand]
