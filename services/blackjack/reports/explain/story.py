"""All that is said about one round, ready for the terminal or the page."""

from dataclasses import dataclass
from hashlib import sha256

from blackjack.audit.fairness import Deal
from blackjack.audit.inferred_rules import unstated_config
from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import verify
from blackjack.engine.shoe import commitment_to
from blackjack.log.period import Period
from blackjack.log.rounds import RecordedRound
from blackjack.log.search import FoundRound
from blackjack.reports.explain.narrator import Narrator, Step
from blackjack.reports.explain.payouts import Payout
from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN


@dataclass(frozen=True, slots=True)
class Stir:
    """One bet's part in the shuffle. Another bettor's is shown only as its digest."""

    digest: str
    player: str | None = None
    client_seed: str | None = None


@dataclass(frozen=True, slots=True)
class Proof:
    commitment: str
    stirs: list[Stir]
    mix: str
    dealt: list[tuple[str, str]]  # Each hand and card, in order.
    seed: str | None
    decks: int | None = None
    seed_hash: str | None = None
    shuffled: list[str] | None = None


@dataclass(frozen=True, slots=True)
class Story:
    round: RecordedRound
    player: str | None
    clock: Period
    mode: str | None
    currency: str
    steps: list[Step]
    payouts: list[Payout]
    proof: Proof | None  # None if the round's opening is not in the record.
    standing: str  # verified, unproved or faulty.
    judgement: str
    findings: list[str]


def tell(found: FoundRound, player: str | None, clock: Period) -> Story:
    round_, verdict = found.round, verify(found.extract())
    config = round_.config or {}
    currency = config.get("currency") or _currency_in(round_)
    late = [event for event in found.late if event["type"] == "command_stale"]
    narrator = Narrator([*round_.events, *late], currency, player, clock)
    faults = [finding for finding in verdict.findings if finding.kind != "empty"]
    # A finding quotes the record, and so could name another bettor.
    findings = [f"{each.place}: a fault ({each.kind})" if player else str(each) for each in faults]
    standing, judgement = ("faulty", _FAULTY) if faults else _judgement(round_, verdict)
    return Story(
        round_,
        player,
        clock,
        config.get("mode"),
        currency,
        narrator.steps,
        narrator.payouts,
        _proof(round_, player),
        standing,
        judgement,
        findings,
    )


_FAULTY = "The record of this round is not what the rules and the shuffle give."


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
    return "unproved", "The record lacks the table's rules, so the round's limits are on trust."


def _currency_in(round_: RecordedRound) -> str:
    further = {event.get("currency") for event in round_.of("bet_placed")}
    settled = [event["currency"] for event in round_.of("player_settled")]
    bets = [(event.get("command") or {}).get("currency") for event in round_.of("bet_placed")]
    return next((c for c in settled + bets if isinstance(c, str) and c not in further), "")


def _proof(round_: RecordedRound, player: str | None) -> Proof | None:
    if round_.opened is None:
        return None
    deal = Deal(round_.opened)
    for event in round_.events:
        deal.take(event)
    stirs = []
    for bettor, bet in deal.bets.items():
        digest = sha256(bet["client_seed"].encode()).hexdigest()
        is_shown = player in (None, bettor)
        stirs.append(Stir(digest, bettor, bet["client_seed"]) if is_shown else Stir(digest))
    dealt = [(event["hand"], event["card"]) for event in deal.dealt]
    committed = (round_.opened["commitment"], stirs, deal.mix.hex(), dealt)
    if not (round_.ended and round_.ended.get("seed")):
        return Proof(*committed, None)
    seed = bytes.fromhex(round_.ended["seed"])
    rules = (
        round_.config["rules"] if round_.config else unstated_config(deal.opened["rules_id"]).rules
    )
    decks = rules.get("decks")
    if type(decks) is not int or not DECKS_MIN <= decks <= DECKS_MAX:
        decks = deal.likeliest_decks(seed)
    return Proof(*committed, seed.hex(), decks, commitment_to(seed), deal.shuffled(seed, decks))
