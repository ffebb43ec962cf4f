"""After the play: the wallet against the record, the audit, and what to try next."""

import shlex
from collections import Counter
from pathlib import Path

from rich.table import Table
from rich.text import Text

from blackjack.audit.verify import verify
from blackjack.common.amounts import format_amount
from blackjack.common.printable import printable
from blackjack.terminal.cards import gain_text, money_text
from blackjack.terminal.demo.games import CURRENCY
from blackjack.terminal.demo.screen import Screen
from blackjack_contracts import CardDealt, PlayerSettled, parse_event


def show_wallet(screen: Screen, lines: list[bytes], balances: dict[str, int], start: int) -> bool:
    """Whether each balance is what the record's settlements make it."""
    staked, paid = Counter[str](), Counter[str]()
    for event in map(parse_event, lines):
        if isinstance(event, PlayerSettled):
            staked[event.player] += event.staked
            paid[event.player] += event.payout
    sheet = Table(box=None, pad_edge=False, padding=(0, 1), header_style="dim")
    sheet.add_column(style="cyan")
    for column in ("staked", "paid out", "result", "balance"):
        sheet.add_column(column, justify="right")
    for bot, balance in balances.items():
        sums = [format_amount(amount, CURRENCY) for amount in (staked[bot], paid[bot])]
        result = gain_text(paid[bot] - staked[bot], CURRENCY)
        result.remove_suffix(f" {CURRENCY}")
        sheet.add_row(bot, *sums, result, money_text(balance, CURRENCY))
    screen.heading("The wallet", "It took each stake first, and paid only what the events told it.")
    screen.indented(sheet)
    wrong = [bot for bot in balances if balances[bot] != start - staked[bot] + paid[bot]]
    if wrong:
        screen.failed(f"The wallet and the record differ for {', '.join(wrong)}.")
    else:
        screen.done("Every balance matches the record, to the cent.")
    return not wrong


def show_audit(screen: Screen, lines: list[bytes], *, through_kafka: bool) -> bool:
    source = "the events, read back from Kafka," if through_kafka else "the events"
    screen.heading("The audit", f"It has {source} and no key.")
    verdict = verify(lines)
    if not verdict.passed:
        for finding in verdict.findings:
            screen.failed(str(finding))
        screen.failed("The audit failed.")
        return False
    cards = sum(isinstance(parse_event(line), CardDealt) for line in lines)
    rounds = verdict.counts.settled
    screen.done(f"{verdict.counts.events} events form an unbroken hash chain for each table.")
    screen.done(f"{rounds} revealed seeds match the commitments made before the bets.")
    screen.done(f"{cards} cards are the ones that those seeds shuffle to the top.")
    screen.done(f"{rounds} rounds replay to the same moves and payouts. The audit passed.")
    return True


def show_next_steps(screen: Screen, record: Path | None) -> None:
    name = printable(shlex.quote(str(record or "demo.jsonl")))
    steps = {
        f"blackjack demo --record {name}": "play again, and keep the record",
        f"blackjack audit verify {name}": "check it yourself",
        "blackjack play": "take a seat",
    }
    if record:
        del steps[f"blackjack demo --record {name}"]
    fate = f"The record is kept in {name}." if record else "This record was not kept."
    screen.heading("Next", f"{fate} Nothing is left running.")
    width = max(map(len, steps))
    for command, what in steps.items():  # Never wrapped, so that each can be copied.
        line = Text.assemble("  ", (command.ljust(width), "bold"), (f"  # {what}", "dim"))
        screen.console.print(line, soft_wrap=True)
