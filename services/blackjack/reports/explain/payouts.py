"""Why each line of a settlement pays what it does."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import assert_never

from blackjack.audit.compare import wrong_totals_in
from blackjack.common.amounts import format_amount
from blackjack.reports.explain.phrases import Money, Percent, Phrase, name_of, say
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.event_data import PlayerSettledData, SettlementLineData
from blackjack_contracts.fields import Outcome, WagerKind
from blackjack_contracts.game.cards import DEALER, Hand
from blackjack_contracts.game.payouts import WHOLE_STAKE, outcome_of_wager, payout_at, returns_on


@dataclass(frozen=True, slots=True)
class PaidLine:
    """One line of a settlement, for the terminal. The page's script words its own."""

    ref: str
    kind: str
    hand: str
    outcome: str
    why: str
    working: str  # The stake times its return.


@dataclass(frozen=True, slots=True)
class Payout:
    player: str
    currency: str
    staked: int
    payout: int
    lines: list[PaidLine]
    faults: list[Phrase]  # A sentence for each amount that the record's cards don't give.


def explain(settled: PlayerSettledData, view: RoundView, prices: dict[str, int]) -> Payout:
    """Explain a settlement. `prices` are the surrender offers, by hand."""
    currency = settled["currency"]
    lines = [
        PaidLine(
            ref=line["ref"],
            kind=line["kind"],
            hand=line["hand"],
            outcome=line["outcome"],
            why=_why(line, view),
            working=_working(line, prices, currency),
        )
        for line in settled["lines"]
    ]
    faults = list(_wrong_amounts(settled, view, prices))
    return Payout(settled["player"], currency, settled["staked"], settled["payout"], lines, faults)


def _wrong_amounts(
    settled: PlayerSettledData, view: RoundView, prices: dict[str, int]
) -> Iterator[Phrase]:
    currency = settled["currency"]
    for line in settled["lines"]:
        rate = _due_rate(line, view, prices)
        if rate is not None and (due := payout_at(line["stake"], rate)) != line["payout"]:
            yield say(
                "fault.payout",
                wager=name_of("wager", line["kind"]),
                hand=line["hand"],
                paid=Money(line["payout"], currency),
                due=Money(due, currency),
            )
    for _, added, total in wrong_totals_in(settled):
        yield say("fault.total", total=Money(total, currency), added=Money(added, currency))


def _due_rate(line: SettlementLineData, view: RoundView, prices: dict[str, int]) -> int | None:
    if line["outcome"] == "surrender":
        return prices.get(line["hand"])
    hand, dealer = (Hand.of(name, view.hand(name).cards) for name in (line["hand"], DEALER))
    if line["outcome"] == "void" or not dealer.cards:
        return returns_on(line["kind"])[line["outcome"]]
    return returns_on(line["kind"])[outcome_of_wager(line["kind"], hand, dealer)]


def _working(line: SettlementLineData, prices: dict[str, int], currency: str) -> str:
    stake, paid = format_amount(line["stake"], currency), format_amount(line["payout"], currency)
    is_sold = line["outcome"] == "surrender"
    rate = prices.get(line["hand"]) if is_sold else returns_on(line["kind"])[line["outcome"]]
    if rate is None:
        return f"{stake} pays {paid}, at a price that is not in the record"
    due = payout_at(line["stake"], rate)
    rounded = ", rounded down" if due * WHOLE_STAKE < line["stake"] * rate else ""
    times = Percent(rate) if is_sold else f"{rate / WHOLE_STAKE:g}"
    working = f"{stake} × {times} = {format_amount(due, currency)}{rounded}"
    return working if due == line["payout"] else f"{working}, BUT THE RECORD PAYS {paid}"


def _why(line: SettlementLineData, view: RoundView) -> str:
    hand, dealer, outcome = view.hand(line["hand"]), view.dealer, line["outcome"]
    if outcome == "void":
        return "the round is void, so the stake comes back"
    if outcome == "surrender":
        return "sold back at the price offered"
    match kind := line["kind"]:
        case "insurance":
            odds = _odds(kind, "win")
            return f"insurance pays {odds} on blackjack, and the dealer has {score(dealer)}"
        case "bet" | "double" | "split":
            if hand.total > 21:
                return f"{hand.total} is bust"
            pays = f": pays {_odds(kind, outcome)}" if outcome in ("blackjack", "win") else ""
            return f"{score(hand)} against the dealer's {score(dealer)}{pays}"
        case _:
            assert_never(kind)


def _odds(kind: WagerKind, outcome: Outcome) -> str:
    """Return the ratio of the winnings to the stake, as in 3:2."""
    odds = Fraction(returns_on(kind)[outcome], WHOLE_STAKE) - 1
    return f"{odds.numerator}:{odds.denominator}"


def score(hand: HandView) -> str:
    """Word a hand's score for the terminal. The page's script works out its own."""
    if not hand.cards:
        return "cards that are not in the record"
    if hand.is_blackjack:
        return "blackjack"
    if hand.total > 21:
        return f"{hand.total}, bust"
    return f"soft {hand.total}" if hand.soft and hand.total < 21 else str(hand.total)
