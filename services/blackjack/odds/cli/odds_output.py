"""The exact odds, as text."""

from rich.console import Console
from rich.text import Text

from blackjack.common.terminal.grid import grid
from blackjack.odds.surrender import COLUMNS
from blackjack_contracts.fields import Json

_PLAYERS = {
    "funds_both": "funds every double and split",
    "funds_doubles": "funds doubles, never splits",
    "funds_splits": "funds splits, never doubles",
    "funds_neither": "funds neither",
    "best_play": "plays each hand best, by its own cards",
}


def print_sheet(sheet: Json) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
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
