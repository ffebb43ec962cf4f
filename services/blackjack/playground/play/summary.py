"""What stays on the screen afterwards: the last round, the balance, and how to check the cards."""

from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.terminal.cards import gain_text
from blackjack.common.terminal.command_line import command_line
from blackjack.common.wording import counted
from blackjack.playground.play.drawing import listed
from blackjack.playground.play.game import Game


def summary(game: Game, source: list[str]) -> list[Text]:
    """`source` is the arguments by which the auditor finds the record."""
    money, currency = game.money, game.view.currency
    lines = [Text("The table has closed.")] if game.view.status == "closed" else []
    last = game.rounds[-1] if game.rounds else None
    if last:
        count = counted(len(game.rounds), "round")
        balance = money.balance + money.in_play
        gain = gain_text(balance - money.opening_balance, currency)
        lines += [Text(f"Round {last.number}"), *listed(game.scene_of(last))]
        lines.append(
            Text.assemble(f"After {count} you have {format_money(balance, currency)} (", gain, ").")
        )
    if money.in_play and (open_round := game.seat.round):
        last, staked = open_round, format_money(money.in_play, currency)
        lines.append(Text(f"Round {last.number} goes on without you, with {staked} of yours."))
    if last is None:
        return [*lines, Text("No round was played.")]
    this_round = ["--table", game.seat.table.id, "--round", str(last.number)]
    return [
        *lines,
        Text(),
        Text("The house was bound to each shuffle before you bet. To check that round, or all:"),
        _command("audit", "round", *source, *this_round),
        _command("audit", "verify", *source),
    ]


def _command(*arguments: str) -> Text:
    return Text("  " + command_line(*arguments), "bold")
