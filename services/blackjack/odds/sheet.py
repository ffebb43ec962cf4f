"""The odds of a rule set, as one JSON object."""

from collections.abc import Iterator
from typing import get_args

from blackjack.common.processes import cores, process_pool
from blackjack.odds.dealer import VALUES, dealer_ends
from blackjack.odds.figures import Figures, figures, house_edge
from blackjack.odds.surrender import offered, overpriced
from blackjack_contracts.fields import Json, Mode, OnSilence

FORMAT_VERSION = 1
GIVEAWAY_PERCENT_MAX = 0.01  # A sixtieth of the edge. The default list gives away far less.
_PRICES_NAMED_MAX = 5  # The warning names this many. The printed list stars them all.


def percent(share: float) -> float:
    return round(100 * share, 4) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def odds_sheet(modes: list[Mode], live_rules: Json) -> Json:
    decks, prices = live_rules["decks"], live_rules["surrender_prices"]
    with process_pool(min(cores(), len(VALUES))) as pool:
        on_silence = get_args(OnSilence) if "single" in modes else ()
        silent = {rule: pool.submit(house_edge, rule, decks) for rule in on_silence}
        games = {
            mode: figures(mode, decks, prices if mode == "live" else None, pool.map)
            for mode in modes
        }
        silent_returns = {rule: percent(1 - edge.result()) for rule, edge in silent.items()}
    sheet: Json = {"v": FORMAT_VERSION, "decks": decks}
    sheet |= {mode: _game(mode, game) for mode, game in games.items()}
    if silent_returns:
        sheet["single"]["silent_return_percent"] = silent_returns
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
            (
                "{total} against {dealer_card} pays {price}, and standing returns "
                "{standing_returns}"
            ).format(**each)
            for each in dear[:_PRICES_NAMED_MAX]
        ]
        more = f"; and {len(dear) - len(named)} more" if len(dear) > len(named) else ""
        yield (
            "Some prices pay more than standing would return, so they favour the player: "
            f"{'; '.join(named)}{more}."
        )
    gain, edge = surrender["best_gain_percent"], surrender["house_edge_percent"]
    if edge < 0:
        yield f"These prices favour the player so far that the house loses {-edge:.4f}% of stakes."
    elif gain > GIVEAWAY_PERCENT_MAX:
        yield (
            f"These prices favour the player who picks the good offers: that gains {gain:.4f}% "
            f"of stakes, and the house edge falls to {edge:.4f}%."
        )
