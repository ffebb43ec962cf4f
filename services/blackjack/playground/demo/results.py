"""After the play: the wallet against the record, the audit, and what to try next."""

from collections import Counter

from rich.table import Table
from rich.text import Text

from blackjack.audit.verify import verify
from blackjack.common.amounts import format_amount, format_money
from blackjack.common.settings import HTTP_PORT
from blackjack.common.terminal.cards import gain_text
from blackjack.common.terminal.command_line import command_line
from blackjack.common.wording import printable
from blackjack.playground.demo.evidence import Evidence
from blackjack.playground.demo.games import CURRENCY
from blackjack.playground.demo.screen import Screen
from blackjack.playground.local_kafka.broker import LOOPBACK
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
        sheet.add_row(bot, *sums, result, format_money(balance, CURRENCY))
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


def show_next_steps(screen: Screen, left: Evidence) -> None:
    key = ("--log-key", left.key)
    log = ("--log", left.log, *key)
    steps = {
        "Check the receipt yourself:": ("audit", "verify-receipt", left.receipt, *key),
        "Audit the record, against the log:": ("audit", "verify", left.record, *log),
        "Take a seat:": ("play",),
        "Browse what was just played:": ("api", "--record", left.record, *log),
    }
    kept = printable(str(left.log.parent))
    screen.heading("Next", f"Nothing is left running. The evidence is in {kept}.")
    for what, arguments in steps.items():
        screen.show(Text(what))
        screen.unwrapped(Text(command_line(*arguments), "bold"))
    screen.show(Text("and open that round's page, which checks itself in your browser:"))
    screen.unwrapped(Text(f"http://{LOOPBACK}:{HTTP_PORT}{left.page}", "bold"))
