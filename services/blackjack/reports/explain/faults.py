"""A faulty round's findings, for a player. The audit's own quote the record, and so other bettors.

These are worked out again from what the reader may see, and name the card or the amount.
"""

from collections.abc import Iterator

from blackjack.audit.verdict import Finding
from blackjack.common.wording import card_name
from blackjack.reports.explain.payouts import Payout
from blackjack.reports.explain.proof import Proof
from blackjack_contracts.game.cards import DEALER

_KINDS = {
    "chain": "The record was changed after it was written.",
    "time": "A time in the record is wrong, or a time to answer was cut short.",
    "seed": "The house's seed is withheld, was known before, or is not the one it committed to.",
    "card": "The cards are not those of the shuffle.",
}
_IN_THE_RECORD = {
    "seed": _KINDS["seed"],
    "log": "The signed log does not confirm the record, or is not signed by the given key.",
}
_OTHER = "The record has a step or an amount that the rules don't give."


def plain_faults(findings: list[Finding], proof: Proof | None, payouts: list[Payout]) -> list[str]:
    cards = list(_wrong_cards(proof)) if proof else []
    amounts = [fault for paid in payouts for fault in paid.faults]
    kinds = [each.kind for each in findings if not (each.kind == "card" and cards)]
    rest = [_KINDS.get(kind, _OTHER) for kind in kinds if kind in _KINDS or not (cards or amounts)]
    return list(dict.fromkeys([*cards, *amounts, *rest]))


def record_faults(findings: list[Finding]) -> list[str]:
    """For findings anywhere in the record that the round comes from."""
    kinds = sorted({finding.kind for finding in findings})
    return [_IN_THE_RECORD.get(k, f"The audit has a finding of the kind “{k}”.") for k in kinds]


def _wrong_cards(proof: Proof) -> Iterator[str]:
    pairs = list(zip(proof.dealt, proof.shuffled or (), strict=False))
    wrong = [(hand, card, due) for (hand, card), due in pairs if card != due]
    if len(wrong) <= len(pairs) // 2:  # Or else a seed is at fault, and no one card.
        for hand, card, due in wrong:
            who = "The dealer" if hand == DEALER else f"Hand {hand}"
            yield f"{who} got {card_name(card)}, but the shuffle gives {card_name(due)}."
