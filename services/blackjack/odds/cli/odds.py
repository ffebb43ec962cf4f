"""blackjack odds"""

import json
import sys
from pathlib import Path

import click
from pydantic import TypeAdapter
from rich.console import Console
from rich.text import Text

from blackjack.common.cli.options import GAMES, decks_option, json_option
from blackjack.common.terminal.console import plain_console
from blackjack.common.terminal.grid import grid
from blackjack.engine.config import full_rules
from blackjack.odds.price_list import read_price_list
from blackjack.odds.surrender import COLUMNS
from blackjack_contracts.fields import Json, Mode
from blackjack_contracts.rules import MODES, RULES, RuleChoices

_MARGIN = RULES["surrender_margin"]
_MARGIN_RANGE = TypeAdapter(_MARGIN.allowed).json_schema()
_PLAYERS = {
    "funds_both": "funds every double and split",
    "funds_doubles": "funds doubles, never splits",
    "funds_splits": "funds splits, never doubles",
    "funds_neither": "funds neither",
    "best_play": "plays each hand best, by its own cards",
}


@click.command("odds")
@click.option("--mode", type=GAMES, help="Show this game only.  [default: both]")
@decks_option
@click.option(
    "--surrender-margin",
    type=click.IntRange(_MARGIN_RANGE["minimum"], _MARGIN_RANGE["maximum"]),
    metavar="POINTS",
    help="How far the surrender offer is below the hand's fair value, in basis points of "
    f"the stake.  [default: {_MARGIN.defaults['live']}]",
)
@click.option(
    "--surrender-prices",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use this list of surrender prices instead of the margin. It is CSV or JSON, in "
    "basis points of the stake.",
)
@json_option
def command(
    mode: Mode | None,
    decks: int,
    surrender_margin: int | None,
    surrender_prices: Path | None,
    as_json: bool,
) -> None:
    """Work out the exact house edge, and the live game's surrender prices.

    The figures come from enumerating every hand. They include the return to a player of the single
    game who lets every turn time out. The exit status is 1 if the surrender prices favour the
    player.

    \b
    Examples:
      blackjack odds
      blackjack odds --mode live --decks 8 --surrender-prices prices.csv
    """
    from blackjack.odds.sheet import odds_sheet  # Slow to import.

    rules = _live_rules(mode, decks, surrender_margin, surrender_prices)
    with Console(stderr=True).status("Enumerating every hand"):
        sheet = odds_sheet([mode] if mode else list(MODES), rules)
    if as_json:
        click.echo(json.dumps(sheet, indent=2))
    else:
        _print_sheet(sheet)
    sys.exit(1 if sheet["warnings"] else 0)


def _live_rules(mode: Mode | None, decks: int, margin: int | None, prices: Path | None) -> Json:
    if mode and mode not in _MARGIN.modes and (margin is not None or prices):
        raise click.UsageError(f"The {mode} game has no surrender.")
    if margin is not None and prices:
        raise click.UsageError("Give --surrender-margin or --surrender-prices, not both.")
    rules = dict(full_rules("live", RuleChoices(decks=decks, surrender_margin=margin)))
    if prices:
        return rules | {"surrender_margin": None, "surrender_prices": read_price_list(prices)}
    return rules


def _print_sheet(sheet: Json) -> None:
    console = plain_console()
    console.print(f"Exact odds with {sheet['decks']} decks", style="bold")
    console.print("For each unit of first stake, with no insurance and no surrender.")
    for mode, who in (("live", "Live bettor"), ("single", "Single player")):
        if game := sheet.get(mode):
            edges = game["house_edge_percent_by_player"].items()
            rows = [(_PLAYERS[name], f"{edge:.4f}%") for name, edge in edges]
            console.print("", grid([who, ">House edge"], rows))
            console.print(
                "Standard deviation: {one_hand:.2f} stakes for one hand, {three_hands:.2f} for a "
                "round of three.".format(**game["standard_deviation"])
            )
    if "single" in sheet:
        returns = sheet["single"]["silent_return_percent"].items()
        rows = [(f"with on_silence {rule}", f"{returned:.4f}%") for rule, returned in returns]
        console.print("", grid(["Single player who is always silent", ">Return"], rows))
    chances = [f"{chance:.6f}" for chance in sheet["dealer"].values()]
    console.print("\nThe dealer ends on", style="bold")
    console.print(grid([f">{end}" for end in sheet["dealer"]], [chances]))
    if "live" in sheet:
        _print_surrender(console, sheet["live"]["surrender"])
    for warning in sheet["warnings"]:
        said = Text.assemble("\n", ("Warning: ", "bold red"), warning)
        console.print(said, soft_wrap=not console.is_terminal)  # In a log, it is one line.


def _print_surrender(console: Console, surrender: Json) -> None:
    margin = surrender["margin"]
    source = "your list" if margin is None else f"what standing returns, less {margin}"
    dear = {(each["total"], each["dealer_card"]) for each in surrender["overpriced"]}
    rows = [
        [total]
        + [
            Text(f"*{row[card]}", "red") if (total, card) in dear else str(row.get(card, ""))
            for card in COLUMNS
        ]
        for total, row in surrender["prices"].items()
    ]
    console.print(f"\nSurrender prices in basis points: {source}", style="bold")
    console.print(grid(["Total", *(f">{card}" for card in COLUMNS)], rows, gap=1 if dear else 2))
    console.print(
        "Taking every good offer gains {best_gain_percent:.4f}%, for a house edge of "
        "{house_edge_percent:.4f}%.".format(**surrender)
    )
