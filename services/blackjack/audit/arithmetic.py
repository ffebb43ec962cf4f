"""A settlement's own arithmetic, which can be checked and explained without the cards."""

from collections.abc import Iterator

from blackjack.audit.compare import Difference
from blackjack_contracts.fields import Json
from blackjack_contracts.game.results import WHOLE_STAKE

_RETURNS = {"blackjack": 25_000, "win": 20_000, "push": 10_000, "lose": 0, "void": 10_000}
_INSURANCE_WINS = 30_000


def return_on(line: Json) -> int | None:
    """What the line's outcome returns, in basis points. A surrender's price is not in it."""
    if (line["kind"], line["outcome"]) == ("insurance", "win"):
        return _INSURANCE_WINS
    return _RETURNS.get(line["outcome"])


def slips_in(settled: Json) -> Iterator[Difference]:
    lines = settled["lines"]
    for place, line in enumerate(lines):
        rate = return_on(line)
        if rate is not None and (due := line["stake"] * rate // WHOLE_STAKE) != line["payout"]:
            yield Difference(f"lines[{place}].payout", due, line["payout"])
    for total, part in (("staked", "stake"), ("payout", "payout")):
        if (due := sum(line[part] for line in lines)) != settled[total]:
            yield Difference(total, due, settled[total])
