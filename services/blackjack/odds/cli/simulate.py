"""blackjack simulate"""

import secrets
from typing import TYPE_CHECKING

import click

from blackjack.common.cli.options import GAMES, decks_option, json_option

if TYPE_CHECKING:
    from blackjack_contracts.fields import Mode

ROUNDS_MIN = 100  # With fewer, the standard error itself is a guess.
ROUNDS_MAX = 100_000_000  # Hours on one core, for an error of 0.008%.
PROCESSES_MAX = 256


@click.command("simulate")
@click.option("--mode", type=GAMES, default="live", show_default=True, help="The game.")
@decks_option
@click.option(
    "--rounds",
    type=click.IntRange(ROUNDS_MIN, ROUNDS_MAX),
    default=100_000,
    show_default=True,
    help="Rounds to play, each with three hands.",
)
@click.option("--seed", type=int, help="The same seed gives the same result.  [default: a new one]")
@click.option(
    "--processes",
    type=click.IntRange(1, PROCESSES_MAX),
    help="They change the speed, never the result.  [default: one for each core]",
)
@json_option
def command(
    mode: "Mode", decks: int, rounds: int, seed: int | None, processes: int | None, as_json: bool
) -> None:
    """Measure the house edge on the real engine.

    It is shown beside the exact figure. The bettor funds every double and split, plays a single
    game best, and never insures or surrenders.

    \b
    Example:
      blackjack simulate --mode single --rounds 1000000 --seed 1
    """
    from blackjack.odds.cli.simulate_output import simulate  # Slow to import.

    seed = secrets.randbelow(10**9) if seed is None else seed
    raise SystemExit(0 if simulate(mode, decks, rounds, seed, processes, as_json=as_json) else 1)
