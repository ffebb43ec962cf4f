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
from blackjack.reports.explain.phrases import Phrase, Untranslated, say, sentences
from blackjack.reports.explain.proof import Proof, proof_of
from blackjack_contracts.game.cards import DEALER

# The kinds of finding that have a sentence of their own for a player.
_KINDS = {"chain": "audit.chain", "time": "audit.time", "seed": "audit.seed", "card": "fault.cards"}
_IN_THE_RECORD = {"seed": "audit.seed", "log": "audit.log", "witness": "audit.witness"}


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
    judgement: Phrase
    findings: list[Phrase]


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
        standing, judgement = "faulty", say("audit.faulty")
        findings = plain_faults(faults, proof, narrator.payouts)
    elif whole and (faults := whole.findings):
        standing, judgement = "faulty", say("audit.faulty_record")
        findings = record_faults(faults)
    elif whole and whole.result == "upgrade":
        standing, judgement = "unproved", say("audit.too_new")
    if whole and whole.signed_log and standing != "faulty":
        held = say("audit.held_against_log", how=Untranslated(whole.signed_log))
        judgement = sentences(judgement, held)
    if reader.is_auditor:
        findings = [say("audit.finding", finding=Untranslated(str(each))) for each in faults]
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
        findings,
    )


def _judgement(round_: RecordedRound, verdict: Verdict) -> tuple[str, Phrase]:
    counts = verdict.counts
    if counts.settled or counts.void:
        return "verified", say("audit.verified")
    if round_.opened is None:
        return "unproved", say("audit.no_start")
    if round_.ended is None:
        return "unproved", say("audit.no_end")
    return "unproved", say("audit.no_seed" if counts.seedless else "audit.no_rules")


def _currency_in(round_: RecordedRound) -> str:
    further = {event.get("currency") for event in round_.of("bet_placed")}
    settled = [event["currency"] for event in round_.of("player_settled")]
    bets = [(event.get("command") or {}).get("currency") for event in round_.of("bet_placed")]
    return next((c for c in settled + bets if isinstance(c, str) and c not in further), "")


def plain_faults(
    findings: list[Finding], proof: Proof | None, payouts: list[Payout]
) -> list[Phrase]:
    """Word a round's findings for a player, naming the card or the amount.

    The audit's own findings quote the record, and so other bettors. These are worked out again
    from what the reader may see.
    """
    cards = list(_wrong_cards(proof)) if proof else []
    amounts = [fault for paid in payouts for fault in paid.faults]
    kinds = [each.kind for each in findings if not (each.kind == "card" and cards)]
    kinds = [kind for kind in kinds if kind in _KINDS or not (cards or amounts)]
    rest = [say(_KINDS.get(kind, "audit.other")) for kind in kinds]
    return list(dict.fromkeys([*cards, *amounts, *rest]))


def record_faults(findings: list[Finding]) -> list[Phrase]:
    """Word, for a player, the findings in the rest of the record that the round comes from."""
    kinds = sorted({finding.kind for finding in findings})
    return [say(_IN_THE_RECORD.get(kind, "audit.of_kind"), kind=kind) for kind in kinds]


def _wrong_cards(proof: Proof) -> Iterator[Phrase]:
    pairs = list(zip(proof.dealt, proof.shuffled or (), strict=False))
    wrong = [(hand, card, due) for (hand, card), due in pairs if card != due]
    if len(wrong) <= len(pairs) // 2:  # If most cards differ, a seed is at fault, and no one card.
        for hand, card, due in wrong:
            key = "fault.card.dealer" if hand == DEALER else "fault.card.hand"
            yield say(key, hand=hand, card=card_name(card), due=card_name(due))
