"""A simulation with a progress bar, and its result beside the exact figure."""

import json
import time
from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from blackjack.common.processes import cores, process_pool
from blackjack.odds.figures import house_edge
from blackjack.odds.sheet import FORMAT_VERSION, percent
from blackjack.odds.simulation import Measure, batches
from blackjack_contracts.fields import Mode

ERRORS_AGREEING = 3


def simulate(
    mode: Mode, decks: int, rounds: int, seed: int, processes: int | None, *, as_json: bool
) -> bool:
    """Whether the two agree."""
    started = time.monotonic()
    measure, exact = _run(mode, decks, rounds, seed, processes)
    errors = (measure.house_edge - exact) / measure.standard_error
    agrees = abs(errors) <= ERRORS_AGREEING
    result = {
        "v": FORMAT_VERSION,
        "mode": mode,
        "decks": decks,
        "rounds": measure.rounds,
        "seed": seed,
        "house_edge_percent": percent(measure.house_edge),
        "standard_error_percent": percent(measure.standard_error),
        "exact_house_edge_percent": percent(exact),
        "standard_errors_apart": round(errors, 2),
        "agrees": agrees,
        "round_standard_deviation": round(measure.round_deviation, 3),
    }
    click.echo(json.dumps(result, indent=2) if as_json else _text(result))
    if not as_json:
        click.echo(f"\nIt took {time.monotonic() - started:.1f} s.", err=True)
    return agrees


def _run(
    mode: Mode, decks: int, rounds: int, seed: int, processes: int | None
) -> tuple[Measure, float]:
    console, total = Console(stderr=True), Measure()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with bar, process_pool(processes or cores()) as pool:
        task = bar.add_task("Playing", total=rounds)
        exact = pool.submit(house_edge, mode, decks)
        for measure in batches(mode, decks, rounds, seed, pool):
            total += measure
            bar.update(task, completed=total.rounds)
        return total, exact.result()


def _text(result: dict[str, Any]) -> str:
    verdict = "They agree." if result["agrees"] else "They disagree: chance does that once in 370."
    return (
        "{rounds:,} rounds of the {mode} game, with {decks} decks and seed {seed}\n\n"
        "Measured house edge {house_edge_percent:8.4f}% ± {standard_error_percent:.4f}% "
        "(one standard error)\n"
        "Exact house edge    {exact_house_edge_percent:8.4f}%\n"
        "Difference          {standard_errors_apart:+6.2f} standard errors. {verdict}\n"
        "Standard deviation  {round_standard_deviation:7.3f} stakes for a round of three hands"
    ).format(**result, verdict=verdict)
