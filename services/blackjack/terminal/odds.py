"""The odds of a rule set, as one JSON object and as text."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from blackjack.cli.odds_options import FORMAT_VERSION, percent
from blackjack.common.processes import cores, process_pool
from blackjack.engine.event_data import Json
from blackjack.odds.dealer import VALUES, dealer_ends
from blackjack.odds.figures import Figures, figures
from blackjack.odds.surrender import COLUMNS, offered, overpriced
from blackjack.terminal.grid import grid
from blackjack_contracts.fields import Mode

GIVEAWAY_PERCENT_MAX = 0.01  # A sixtieth of the edge. The default list gives away far less.
_PRICES_NAMED_MAX = 5  # In the warning's sentence. The list marks them all.

_PLAYERS = {
    "funds_both": "funds every double and split",
    "funds_doubles": "funds doubles, never splits",
    "funds_splits": "funds splits, never doubles",
    "funds_neither": "funds neither",
    "best_play": "plays each hand best, by its own cards",
}


def odds_sheet(modes: list[Mode], live_rules: Json) -> Json:
    decks, prices = live_rules["decks"], live_rules["surrender_prices"]
    with process_pool(min(cores(), len(VALUES))) as pool:
        games = {
            mode: figures(mode, decks, prices if mode == "live" else None, pool.map)
            for mode in modes
        }
    sheet: Json = {"v": FORMAT_VERSION, "decks": decks}
    sheet |= {mode: _game(mode, game) for mode, game in games.items()}
    sheet["dealer"] = {end: round(chance, 6) for end, chance in dealer_ends(decks).items()}
    sheet["warnings"] = []
    if live := games.get("live"):
        sheet["live"]["surrender"] = surrender = {
            "margin": live_rules["surrender_margin"],
            "prices": offered(decks, prices),
            "overpriced": [each._asdict() for each in overpriced(decks, prices)],
            "best_gain_percent": percent(live.surrender_gain),
            "house_edge_percent": percent(live.house_edge - live.surrender_gain),
        }
        sheet["warnings"] = list(_warnings(surrender))
    return sheet


def _game(mode: Mode, game: Figures) -> Json:
    edge = game.house_edge
    by_player = {"best_play": edge}
    if mode == "live":
        by_player = {
            "funds_both": edge,
            "funds_doubles": edge + game.splits_gain,
            "funds_splits": edge + game.doubles_gain,
            "funds_neither": edge + game.doubles_gain + game.splits_gain,
        }
    return {
        "house_edge_percent": percent(edge),
        "house_edge_percent_by_player": {name: percent(each) for name, each in by_player.items()},
        "standard_deviation": {
            "one_hand": round(game.deviation(1), 2),
            "three_hands": round(game.deviation(3), 2),
        },
    }


def _warnings(surrender: Json) -> Iterator[str]:
    if dear := surrender["overpriced"]:
        named = [
            "{total} against {dealer_card} pays {price} for {standing_returns}".format(**each)
            for each in dear[:_PRICES_NAMED_MAX]
        ]
        more = f"; and {len(dear) - len(named)} more" if len(dear) > len(named) else ""
        yield f"Prices above what standing returns favour the player: {'; '.join(named)}{more}."
    gain, edge = surrender["best_gain_percent"], surrender["house_edge_percent"]
    if edge < 0:
        yield f"These prices favour the player so far that the house loses {-edge:.4f}% of stakes."
    elif gain > GIVEAWAY_PERCENT_MAX:
        yield (
            f"These prices favour the player who picks the good offers: that gains {gain:.4f}% "
            f"of stakes, and the house edge falls to {edge:.4f}%."
        )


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
