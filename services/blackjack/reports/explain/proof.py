"""What the shuffle's proof is made of, as far as the reader may see it."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import cast

from blackjack.audit.fairness import Deal, decks_in, is_client_seeded
from blackjack.audit.stated_rules import default_configs
from blackjack.record.gate import typed
from blackjack.record.rounds import RecordedRound
from blackjack.reports.explain.narrator import Reader
from blackjack.reports.explain.phrases import say
from blackjack_contracts.event_data import StoredRoundOpened
from blackjack_contracts.fields import Json
from blackjack_contracts.game.shoe import commitment_to
from blackjack_contracts.receipts.entries import rules_to_sign

NO_CLIENT_SEED = str(say("page.no_client_seed"))


@dataclass(frozen=True, slots=True)
class Proof:
    commitment: str
    # The seeds that the reader may see, by player, in the mix's order.
    client_seeds: dict[str, str]
    # These have the SHA-256 of the other seeds, which a bettor needs to find their own in the mix.
    before: list[str]
    after: list[str]
    mix: str
    lacks_client_seed: bool
    dealt: list[tuple[str, str]]  # Each hand and card, in order.
    rules: Json | None  # The rules that change play, as an entry signs them, if they are known.
    seed: str | None = None
    decks: int | None = None
    shuffled: list[str] | None = None

    @property
    def keeps_commitment(self) -> bool:
        return self.seed is None or commitment_to(bytes.fromhex(self.seed)) == self.commitment


def proof_of(round_: RecordedRound, reader: Reader) -> Proof | None:
    """Return the round's proof, or None if its opening is not in the record."""
    if round_.opened is None:
        return None
    deal = Deal(cast("StoredRoundOpened", round_.opened))
    for event in round_.events:
        deal.take(typed(event))
    default = default_configs().get(round_.opened["rules_id"])
    rules: Json | None = round_.config["rules"] if round_.config else None
    if rules is None and default:
        rules = dict(default.rules)
    seeds = {player: bet["client_seed"] for player, bet in deal.bets.items()}
    before, after = _digests_around(reader.player, seeds)
    proof = Proof(
        commitment=round_.opened["commitment"],
        client_seeds={player: seed for player, seed in seeds.items() if reader.sees(player)},
        before=before,
        after=after,
        mix=deal.mix.hex(),
        lacks_client_seed=bool(deal.dealt) and not is_client_seeded(round_),
        dealt=[(event["hand"], event["card"]) for event in deal.dealt],
        rules=None if rules is None else rules_to_sign(rules),
    )
    if not (round_.ended and round_.ended.get("seed")):
        return proof
    seed = bytes.fromhex(round_.ended["seed"])
    decks = decks_in(rules or {}) or deal.likeliest_decks(seed)
    return replace(proof, seed=seed.hex(), decks=decks, shuffled=deal.shuffled(seed, decks))


def _digests_around(player: str | None, seeds: dict[str, str]) -> tuple[list[str], list[str]]:
    if player is None or player not in seeds:
        return [], []
    digests = [sha256(seed.encode()).hexdigest() for seed in seeds.values()]
    index = list(seeds).index(player)
    return digests[:index], digests[index + 1 :]
