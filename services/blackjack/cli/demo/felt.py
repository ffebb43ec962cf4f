"""One round, drawn: the cards, whose money is on them, and what it paid."""

from itertools import zip_longest

from rich import box
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from blackjack.amounts import format_amount
from blackjack.cli.display import cards_text, total_text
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

_Cells = tuple[Text, ...]


def draw_round(round_: RoundView, currency: str, width: int) -> Panel:
    grid = Table.grid(padding=(0, 1), expand=True)
    grid.add_column(width=7, no_wrap=True)  # The hand.
    grid.add_column(ratio=1)  # Its cards.
    grid.add_column(width=10, no_wrap=True)  # Its total.
    grid.add_column(width=11, no_wrap=True)  # Who does what.
    grid.add_column(width=6, justify="right")  # With how much.
    grid.add_column(width=10, no_wrap=True)  # How it ends.
    grid.add_column(width=7, justify="right")  # The gain.
    grid.add_row(*_hand_cells(round_.dealer))
    money = _money_by_hand(round_, currency)
    for name in sorted(round_.hands.keys() | money.keys()):
        hand = _hand_cells(round_.hands.get(name, HandView(name)))
        for left, right in zip_longest([hand], money.get(name, [])):
            grid.add_row(*(left or (Text(),) * len(hand)), *(right or ()))
    title = Text.assemble(
        (f"Round {round_.number}", "bold"), _digest(" · commitment", round_.commitment)
    )
    seed = round_.ended.seed if round_.ended else None
    return Panel(
        grid,
        box=box.ROUNDED,
        border_style="green",
        width=width,
        title=title,
        title_align="left",
        subtitle=_digest("seed revealed:", seed) if seed else None,
        subtitle_align="right",
    )


def _digest(label: str, digest: str) -> Text:
    return Text(f"{label} {digest[:_DIGEST_CHARS]}…", "dim")


def _hand_cells(hand: HandView) -> _Cells:
    name = "Dealer" if hand.name == "dealer" else f"Hand {hand.name}"
    total = total_text(hand.total, soft=hand.soft, blackjack=hand.is_blackjack)
    return Text(name, "bold"), cards_text(hand.cards), total if hand.cards else Text()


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
    style = "green" if gain > 0 else "red" if gain < 0 else "dim"
    amount = format_amount(gain, currency, signed=True)
    return who, stake, Text(_OUTCOMES[wager.outcome], style), Text(amount, style)
