"""One round, drawn: the cards, whose money is on them, and what it paid."""

from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from blackjack.common.amounts import format_amount
from blackjack.common.terminal.cards import cards_text, gain_style, hand_name, total_text
from blackjack_contracts.client import HandView, RoundView
from blackjack_contracts.events import SettlementLine, Wager

_VERBS = {"bet": "bets", "double": "doubles", "split": "splits", "insurance": "insures"}
_OUTCOMES = {
    "blackjack": "wins 3:2",
    "win": "wins",
    "push": "pushes",
    "lose": "loses",
    "surrender": "surrenders",
    "void": "is repaid",
}
_DIGEST_CHARS = 12
_WIDE_COLUMNS = 76  # This leaves room for three cards beside the money.

_Cells = tuple[Text, ...]
_Rows = list[tuple[_Cells, list[_Cells]]]  # Each hand, with the wagers on it.


def draw_round(round_: RoundView, currency: str, console: Console) -> Panel:
    # In colour, the white faces of two hands would run together without a line between.
    width, is_spaced = console.width, console.color_system is not None
    money = _money_by_hand(round_, currency)
    names = sorted(round_.hands.keys() | money.keys())
    hands = [round_.dealer, *map(round_.hand, names)]
    rows = [(_hand_cells(hand), money.get(hand.name, [])) for hand in hands]
    title = Text.assemble(
        (f"Round {round_.number}", "bold"), _digest(" · commitment", round_.commitment)
    )
    seed = round_.ended.seed if round_.ended else None
    return Panel(
        _side_by_side(rows, is_spaced) if width >= _WIDE_COLUMNS else _stacked(rows),
        box=box.ROUNDED,
        border_style="green",
        width=width,
        title=title,
        title_align="left",
        subtitle=_digest("seed revealed:", seed) if seed else None,
        subtitle_align="right",
    )


def _side_by_side(rows: _Rows, is_spaced: bool) -> Table:
    grid = Table.grid(padding=(0, 1), expand=True)
    grid.add_column(width=7)  # The hand.
    grid.add_column(ratio=1)  # Its cards.
    grid.add_column(width=9)  # Its total.
    grid.add_column(width=12)  # Who does what.
    grid.add_column(width=5, justify="right")  # With how much.
    grid.add_column(width=10)  # How it ends.
    grid.add_column(width=6, justify="right")  # The gain.
    for hand, wagers in rows:
        if is_spaced and grid.rows:
            grid.add_row()
        for left, right in zip_longest([hand], wagers):
            grid.add_row(*(left or (Text(),) * len(hand)), *(right or ()))
    return grid


def _stacked(rows: _Rows) -> Text:
    lines = []
    for hand, wagers in rows:
        lines.append(Text("  ").join(hand))
        lines += [Text("  ") + Text(" ").join(wager) for wager in wagers]
    return Text("\n").join(lines)


def _digest(label: str, digest: str) -> Text:
    return Text(f"{label} {digest[:_DIGEST_CHARS]}…", "dim")


def _hand_cells(hand: HandView) -> _Cells:
    return Text(hand_name(hand.name), "bold"), cards_text(hand.cards), total_text(hand)


def _money_by_hand(round_: RoundView, currency: str) -> dict[str, list[_Cells]]:
    rows: dict[str, list[_Cells]] = {}
    for player, wagers in sorted(round_.wagers.items()):
        settled = round_.settlements.get(player)
        for wager in settled.lines if settled else wagers:
            # Insurance stays on its box, which after a split is drawn as the first half.
            hand = wager.hand + "a" if wager.hand + "a" in round_.hands else wager.hand
            rows.setdefault(hand, []).append(_wager_cells(player, wager, currency))
    return rows


def _wager_cells(player: str, wager: Wager, currency: str) -> _Cells:
    who = Text.assemble((player, "cyan"), " ", _VERBS[wager.kind])
    stake = Text(format_amount(wager.stake, currency))
    if not isinstance(wager, SettlementLine):
        return who, stake
    gain = wager.payout - wager.stake
    style = gain_style(gain) or "dim"
    amount = format_amount(gain, currency, signed=True)
    return who, stake, Text(_OUTCOMES[wager.outcome], style), Text(amount, style)
