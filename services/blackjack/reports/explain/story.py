"""All that is said about one round, ready for the terminal or the page."""

from collections.abc import Iterator
from dataclasses import dataclass

from blackjack.audit.verdict import Finding, Verdict
from blackjack.audit.verify import verify
from blackjack.common.wording import card_name
from blackjack.record.period import Period
from blackjack.record.rounds import RecordedRound
from blackjack.record.search import FoundRound
from blackjack.reports.explain.narrator import Narrator, Reader, Step
from blackjack.reports.explain.payouts import Payout
from blackjack.reports.explain.proof import Proof, proof_of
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


@dataclass(frozen=True, slots=True)
class Story:
    round: RecordedRound
    reader: Reader
    clock: Period
    mode: str | None
    steps: list[Step]
    payouts: list[Payout]
    proof: Proof | None  # None if the round's opening is not in the record.
    standing: str  # It is verified, unproved or faulty.
    judgement: str
    findings: list[str]


def tell(found: FoundRound, reader: Reader, clock: Period, whole: Verdict | None = None) -> Story:
    """Verify and tell a round. `whole` is the verdict on the whole record, if there is one."""
    round_, verdict = found.round, verify(found.extract())
    config = round_.config or {}
    currency = config.get("currency") or _currency_in(round_)
    late = [event for event in found.late if event["type"] == "command_stale"]
    proof = proof_of(round_, reader)
    rules = config.get("rules") or (proof and proof.rules) or {}
    narrator = Narrator([*round_.events, *late], currency, rules, reader, clock)
    standing, judgement = _judgement(round_, verdict)
    findings = []
    if faults := [finding for finding in verdict.findings if finding.kind != "empty"]:
        standing, judgement = "faulty", _FAULTY
        findings = plain_faults(faults, proof, narrator.payouts)
    elif whole and (faults := whole.findings):
        standing, judgement = "faulty", _FAULTY_RECORD
        findings = record_faults(faults)
    elif whole and whole.result == "upgrade":
        standing, judgement = "unproved", "Only a later release can check the rest of the record."
    if whole and whole.signed_log and standing != "faulty":
        judgement += f" The record was {whole.signed_log}."
    return Story(
        round_,
        reader,
        clock,
        config.get("mode"),
        narrator.steps,
        narrator.payouts,
        proof,
        standing,
        judgement,
        [str(each) for each in faults] if reader.is_auditor else findings,
    )


_FAULTY = "The record of this round is not what the rules and the shuffle give."
_FAULTY_RECORD = "The round agrees with itself, but the record that it comes from fails the audit."


def _judgement(round_: RecordedRound, verdict: Verdict) -> tuple[str, str]:
    counts = verdict.counts
    if counts.settled or counts.void:
        return "verified", "Every card, decision and payout is what the rules and the shuffle give."
    if round_.opened is None:
        return "unproved", "The record lacks the start of this round, so it can't be replayed."
    if round_.ended is None:
        return "unproved", "The round has no end in this record, so its cards can't be checked."
    if counts.seedless:
        return "unproved", "The refunds are right, but the seed is lost: no card can be checked."
    return "unproved", "The record lacks the table's rules, so the round can't be replayed."


def _currency_in(round_: RecordedRound) -> str:
    further = {event.get("currency") for event in round_.of("bet_placed")}
    settled = [event["currency"] for event in round_.of("player_settled")]
    bets = [(event.get("command") or {}).get("currency") for event in round_.of("bet_placed")]
    return next((c for c in settled + bets if isinstance(c, str) and c not in further), "")


def plain_faults(findings: list[Finding], proof: Proof | None, payouts: list[Payout]) -> list[str]:
    """Word a round's findings for a player, naming the card or the amount.

    The audit's own findings quote the record, and so other bettors. These are worked out again
    from what the reader may see.
    """
    cards = list(_wrong_cards(proof)) if proof else []
    amounts = [fault for paid in payouts for fault in paid.faults]
    kinds = [each.kind for each in findings if not (each.kind == "card" and cards)]
    rest = [_KINDS.get(kind, _OTHER) for kind in kinds if kind in _KINDS or not (cards or amounts)]
    return list(dict.fromkeys([*cards, *amounts, *rest]))


def record_faults(findings: list[Finding]) -> list[str]:
    """Word, for a player, the findings in the rest of the record that the round comes from."""
    kinds = sorted({finding.kind for finding in findings})
    return [_IN_THE_RECORD.get(k, f"The audit has a finding of the kind “{k}”.") for k in kinds]


def _wrong_cards(proof: Proof) -> Iterator[str]:
    pairs = list(zip(proof.dealt, proof.shuffled or (), strict=False))
    wrong = [(hand, card, due) for (hand, card), due in pairs if card != due]
    if len(wrong) <= len(pairs) // 2:  # If most cards differ, a seed is at fault, and no one card.
        for hand, card, due in wrong:
            who = "The dealer" if hand == DEALER else f"Hand {hand}"
            yield f"{who} got {card_name(card)}, but the shuffle gives {card_name(due)}."
