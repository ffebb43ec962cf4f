"""What a screen is told of a game, so that it holds no rule itself."""

from collections.abc import Iterable
from functools import cache
from typing import get_args

from blackjack.common.amounts import PLAY_CURRENCY, known_decimals
from blackjack.reports.returns.theory import HOUSE_EDGES
from blackjack_contracts.fields import Json, Mode, Move, Option
from blackjack_contracts.game.cards import Hand
from blackjack_contracts.game.chart import chart_move
from blackjack_contracts.game.moves import BOXES, FEWEST_BOXES, cost_of
from blackjack_contracts.game.payouts import WHOLE_STAKE

# By decks, to one decimal. `blackjack odds` gives these, but takes seconds for each.
DECLINING_PERCENTS = {4: 1.6, 5: 1.5, 6: 1.5, 7: 1.5, 8: 1.5}
_VALUES = "23456789TA"


@cache
def facts_of(mode: Mode, decks: int) -> Json:
    """These are fields of `bodies.Offered`."""
    costs = {option: cost_of(option, WHOLE_STAKE) for option in get_args(Option)}
    return {
        "boxes": sorted(BOXES[mode]),
        "fewest_boxes": FEWEST_BOXES[mode],
        "costs": {option: cost for option, cost in costs.items() if cost},
        "return_percent": round(100 * (1 - HOUSE_EDGES[mode][decks]), 2),
        "declining_percent": DECLINING_PERCENTS[decks] if mode == "live" else None,
        "chart": _chart() if mode == "live" else None,
    }


def decimals_by_code(currencies: Iterable[str]) -> dict[str, int | None]:
    return {code: 0 if code == PLAY_CURRENCY else known_decimals(code) for code in currencies}


def _chart() -> dict[str, dict[str, Move]]:
    """Each row is read off two cards that make its total."""
    hands = {f"hard {total}": f"2{total - 2}" for total in range(8, 12)}
    hands |= {f"hard {total}": f"T{total - 10}" for total in range(12, 18)}
    hands |= {f"soft {total}": f"A{total - 11}" for total in range(17, 20)}
    hands |= {f"pair {value}": value * 2 for value in _VALUES}
    return {
        row: {
            up: chart_move(Hand.of("1", [f"{each}S" for each in two]), f"{up}S") for up in _VALUES
        }
        for row, two in hands.items()
    }
