"""The page's charts as positions, in percent of each chart's width and height."""

from math import ceil, floor, log10, sqrt

from blackjack_contracts.fields import Json
from blackjack_contracts.game.cards import RANKS, SUITS

TABLES_CHARTED_MAX = 20  # The chart has those furthest from theory, and the table below it has all.
ERRORS_SHOWN = 4.5  # The chart spans so many standard errors on each side of theory.

_SUIT_SIGNS = dict(zip(SUITS, "♣♦♥♠", strict=True))


def history_chart(history: list[Json]) -> Json | None:
    """Chart the return so far, round by round, in its narrowing band."""
    banded = [point for point in history if point["band_percent"] is not None]
    if len(banded) < 2:
        return None
    rounds = history[-1]["rounds"]
    # The first rounds swing so far that they would flatten all the rest.
    framed = [point for point in banded if point["rounds"] >= rounds / 12] or banded
    heights = [height for point in framed for height in (point["actual_percent"], *_band(point))]
    step = _round_step(max(heights) - min(heights))
    low, high = step * floor(min(heights) / step), step * (floor(max(heights) / step) + 1)

    def y(percent: float) -> float:
        return round(100 * (high - percent) / (high - low), 2)

    def line(points: list[tuple[int, float]]) -> str:
        return " ".join(f"{100 * count / rounds:.2f},{y(percent)}" for count, percent in points)

    levels = [low + step * index for index in range(round((high - low) / step) + 1)]
    counts = range(0, rounds + 1, ceil(_round_step(rounds)))
    return {
        "actual": line([(point["rounds"], point["actual_percent"]) for point in banded]),
        "theory": line([(point["rounds"], point["theoretical_percent"]) for point in banded]),
        "band": line(
            [(point["rounds"], _band(point)[0]) for point in banded]
            + [(point["rounds"], _band(point)[1]) for point in reversed(banded)]
        ),
        "levels": [(y(level), f"{level:g}%") for level in levels],
        "counts": [(round(100 * count / rounds, 2), _short(count)) for count in counts],
    }


def _band(point: Json) -> tuple[float, float]:
    theory, band = point["theoretical_percent"], point["band_percent"]
    return theory - band, theory + band


def _round_step(span: float) -> float:
    """Return 1, 2 or 5 times a power of ten, which cuts the span into about five steps."""
    least = max(span, 0.01) / 6
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _short(count: int) -> str:
    if count >= 10**6:
        return f"{count / 10**6:g}M"
    return f"{count / 1000:g}k" if count >= 1000 else str(count)


def tables_chart(by_table: list[Json]) -> list[Json]:
    """Chart each table's distance from theory in standard errors, so that one band serves all."""
    judged = [row for row in by_table if row["standard_errors_apart"] is not None]
    judged.sort(key=lambda row: -abs(row["standard_errors_apart"]))
    return [
        row | {"x": round(50 + 50 * _within(row["standard_errors_apart"] / ERRORS_SHOWN), 2)}
        for row in judged[:TABLES_CHARTED_MAX]
    ]


def cards_chart(by_card: Json) -> list[tuple[str, list[Json]]]:
    """Return a row for each suit. A card's `depth`, from -1 to 1, shows its excess or lack."""
    return [
        (sign, [_cell(rank + sign, **by_card[rank + suit]) for rank in RANKS])
        for suit, sign in _SUIT_SIGNS.items()
    ]


def _cell(name: str, seen: int, due: float) -> Json:
    errors = (seen - due) / sqrt(max(due, 1))
    depth = round(_within(errors / ERRORS_SHOWN), 2)
    return {"name": name.replace("T", "10"), "seen": seen, "due": due, "depth": depth}


def _within(share: float) -> float:
    return max(-1.0, min(1.0, share))
