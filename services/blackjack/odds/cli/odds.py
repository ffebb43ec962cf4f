"""blackjack odds"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blackjack.common.cli.options import GAMES, decks_option, json_option

if TYPE_CHECKING:
    from blackjack_contracts.fields import Mode


@click.command("odds")
@click.option("--mode", type=GAMES, help="One game alone.  [default: both]")
@decks_option
@click.option(
    "--surrender-margin",
    type=click.IntRange(0, 10_000),
    metavar="POINTS",
    help="Basis points off what standing returns.  [default: 200]",
)
@click.option(
    "--surrender-prices",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A whole price list in place of the margin: CSV or JSON, in basis points.",
)
@json_option
def command(
    mode: "Mode | None",
    decks: int,
    surrender_margin: int | None,
    surrender_prices: Path | None,
    as_json: bool,
) -> None:
    """Work out the exact house edge, and the surrender list.

    Every hand is enumerated. The exit status is 1 if the surrender prices favour the player.

    \b
    Examples:
      blackjack odds
      blackjack odds --mode live --decks 8 --surrender-prices prices.csv
    """
    from rich.console import Console

    from blackjack.odds.cli.odds_output import print_sheet
    from blackjack.odds.sheet import odds_sheet

    rules = _live_rules(mode, decks, surrender_margin, surrender_prices)
    with Console(stderr=True).status("Enumerating every hand"):
        sheet = odds_sheet([mode] if mode else ["live", "single"], rules)
    if as_json:
        click.echo(json.dumps(sheet, indent=2))
    else:
        print_sheet(sheet)
    sys.exit(1 if sheet["warnings"] else 0)


def _live_rules(
    mode: str | None, decks: int, margin: int | None, prices: Path | None
) -> dict[str, Any]:
    from blackjack.engine.config import full_rules
    from blackjack.odds.price_list import read_price_list
    from blackjack_contracts.rules import RuleChoices

    if mode == "single" and (margin is not None or prices):
        raise click.UsageError("The single game has no surrender.")
    if margin is not None and prices:
        raise click.UsageError("Give --surrender-margin or --surrender-prices, not both.")
    rules = dict(full_rules("live", RuleChoices(decks=decks, surrender_margin=margin)))
    if prices:
        return rules | {"surrender_margin": None, "surrender_prices": read_price_list(prices)}
    return rules
