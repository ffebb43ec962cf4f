"""What `odds` and `simulate` share: their flags, and how they write a share."""

import click

from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN

FORMAT_VERSION = 1
GAMES = click.Choice(["live", "single"])

decks_option = click.option(
    "--decks",
    type=click.IntRange(DECKS_MIN, DECKS_MAX),
    default=6,
    show_default=True,
    help="Decks in the shoe.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def percent(share: float) -> float:
    return round(100 * share, 4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
