"""A settlement's own arithmetic, which can be checked and explained without the cards."""

from collections.abc import Iterator

from blackjack.audit.compare import Difference
from blackjack_contracts.fields import Json
from blackjack_contracts.game.payouts import WHOLE_STAKE, returns_on


def slips_in(settled: Json) -> Iterator[Difference]:
    lines = settled["lines"]
    for place, line in enumerate(lines):
        rate = returns_on(line["kind"]).get(line["outcome"])  # A surrender has its own price.
        if rate is not None and (due := line["stake"] * rate // WHOLE_STAKE) != line["payout"]:
            yield Difference(f"lines[{place}].payout", due, line["payout"])
    for total, part in (("staked", "stake"), ("payout", "payout")):
        if (due := sum(line[part] for line in lines)) != settled[total]:
            yield Difference(total, due, settled[total])
