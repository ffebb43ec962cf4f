"""blackjack simulate"""

import json
import secrets
import sys
import time

import click
from rich.console import Console

from blackjack.common.cli.options import GAMES, decks_option, json_option
from blackjack.odds.figures import house_edge
from blackjack.odds.simulation import Measure, batches
from blackjack_contracts.fields import Json, Mode

ROUNDS_MIN = 100  # With fewer, the standard error itself is a guess.
ROUNDS_MAX = 100_000_000  # These take hours on one core, and give an error of 0.008%.
PROCESSES_MAX = 256
ERRORS_AGREEING = 3  # The two figures agree if they are within this many standard errors.


@click.command("simulate")
@click.option("--mode", type=GAMES, default="live", show_default=True, help="The game to simulate.")
@decks_option
@click.option(
    "--rounds",
    type=click.IntRange(ROUNDS_MIN, ROUNDS_MAX),
    default=100_000,
    show_default=True,
    help="The number of rounds to play. Each has three hands.",
)
@click.option(
    "--seed",
    type=int,
    help="The random seed. The same seed gives the same result.  [default: a new one]",
)
@click.option(
    "--processes",
    type=click.IntRange(1, PROCESSES_MAX),
    help="The number of processes to use. It does not change the result.  [default: one "
    "for each core]",
)
@json_option
def command(
    mode: Mode, decks: int, rounds: int, seed: int | None, processes: int | None, as_json: bool
) -> None:
    """Measure the house edge by simulating rounds on the real engine.

    The result is shown beside the exact figure. The simulated player pays for every double and
    split, makes the best move in the single game, and never insures or surrenders.

    \b
    Example:
      blackjack simulate --mode single --rounds 1000000 --seed 1
    """
    from blackjack.odds.sheet import FORMAT_VERSION, percent  # Slow to import.

    seed = secrets.randbelow(10**9) if seed is None else seed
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
    sys.exit(0 if agrees else 1)


def _run(
    mode: Mode, decks: int, rounds: int, seed: int, processes: int | None
) -> tuple[Measure, float]:
    """Return the measure, and the exact house edge."""
    # These are slow to import.
    from rich.progress import MofNCompleteColumn, Progress

    from blackjack.common.processes import cores, process_pool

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


def _text(result: Json) -> str:
    verdict = "They agree." if result["agrees"] else "They disagree: chance does that once in 370."
    return (
        "{rounds:,} rounds of the {mode} game, with {decks} decks and seed {seed}\n\n"
        "Measured house edge {house_edge_percent:8.4f}% ± {standard_error_percent:.4f}% "
        "(one standard error)\n"
        "Exact house edge    {exact_house_edge_percent:8.4f}%\n"
        "Difference          {standard_errors_apart:+6.2f} standard errors. {verdict}\n"
        "Standard deviation  {round_standard_deviation:7.3f} stakes for a round of three hands"
    ).format(**result, verdict=verdict)
