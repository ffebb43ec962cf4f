"""What each wager pays. Fractions of a minor unit round down."""

from typing import assert_never

from blackjack_contracts.event_data import SettlementLineData
from blackjack_contracts.fields import Outcome, WagerKind
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.round import Bettor, Round, WagerState

WHOLE_STAKE = 10_000  # In basis points.

# What an outcome returns, stake included, in basis points. A surrender returns its own price.
RETURNS: dict[Outcome, int] = {
    "blackjack": 25_000,
    "win": 20_000,
    "push": 10_000,
    "lose": 0,
    "void": 10_000,
}
_INSURANCE_RETURNS: dict[Outcome, int] = {**RETURNS, "win": 30_000}


def outcome_of(hand: Hand, dealer: Hand) -> Outcome:
    if hand.is_bust:
        return "lose"
    if dealer.is_blackjack:
        return "push" if hand.is_blackjack else "lose"
    if hand.is_blackjack:
        return "blackjack"
    if dealer.is_bust or hand.total > dealer.total:
        return "win"
    return "push" if hand.total == dealer.total else "lose"


def outcome_of_wager(kind: WagerKind, hand: Hand, dealer: Hand) -> Outcome:
    match kind:
        case "bet" | "double" | "split":
            return outcome_of(hand, dealer)
        case "insurance":
            return "win" if dealer.is_blackjack else "lose"
        case _:
            assert_never(kind)


def returns_on(kind: WagerKind) -> dict[Outcome, int]:
    match kind:
        case "bet" | "double" | "split":
            return RETURNS
        case "insurance":
            return _INSURANCE_RETURNS
        case _:
            assert_never(kind)


def payout_at(stake: int, rate: int) -> int:
    """What a stake pays at a rate in basis points."""
    return stake * rate // WHOLE_STAKE


def settlements(round_: Round) -> dict[str, list[SettlementLineData]]:
    """Each player's lines, for a round that is played out."""
    return {
        player: [_settled(round_, bettor, wager) for wager in round_.wagers_of(bettor)]
        for player, bettor in round_.bettors.items()
    }


def refunds(round_: Round) -> dict[str, list[SettlementLineData]]:
    """Each player's lines, for a round that is called off."""
    return {
        player: [_line(wager, "void", RETURNS["void"]) for wager in round_.wagers_of(bettor)]
        for player, bettor in round_.bettors.items()
    }


def _settled(round_: Round, bettor: Bettor, wager: WagerState) -> SettlementLineData:
    if wager.hand in bettor.surrendered and wager.kind != "insurance":
        return _line(wager, "surrender", bettor.surrendered[wager.hand])
    # Insurance keeps the name of its box, even after a split.
    hand = round_.hands.get(wager.hand) or round_.hands[wager.hand + "a"]
    outcome = outcome_of_wager(wager.kind, hand, round_.dealer)
    return _line(wager, outcome, returns_on(wager.kind)[outcome])


def _line(wager: WagerState, outcome: Outcome, rate: int) -> SettlementLineData:
    ref, kind, hand, stake = wager
    return {
        "ref": ref,
        "kind": kind,
        "hand": hand,
        "stake": stake,
        "outcome": outcome,
        "payout": payout_at(stake, rate),
    }
