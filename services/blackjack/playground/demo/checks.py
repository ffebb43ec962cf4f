"""What the demo shows after the play: the wallet, the audit, the signed log and a receipt."""

import json
from collections import Counter
from pathlib import Path

from rich.text import Text

from blackjack.audit.verify import verify
from blackjack.common.amounts import format_money
from blackjack.common.errors import CannotRun
from blackjack.common.settings import HTTP_PORT
from blackjack.common.terminal.cards import gain_text, hand_line, result_text
from blackjack.common.terminal.command_line import command_text
from blackjack.common.terminal.grid import grid
from blackjack.common.wording import counted, printable
from blackjack.playground.bots import CURRENCY
from blackjack.playground.demo.games import BOTS
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack.playground.parts import Parts, get, output_of
from blackjack.playground.screen import Screen
from blackjack_contracts import CardDealt, PlayerSettled, parse_event
from blackjack_contracts.client import HandView
from blackjack_contracts.receipts import NotProven, check_receipt

ORIGIN = "demo.example/log"
PLAYER = BOTS[0].name
ROUNDS_SHOWN = 3


def show_wallet(screen: Screen, lines: list[bytes], balances: dict[str, int], start: int) -> bool:
    """Return whether each balance is what the record's settlements make it."""
    staked, paid = Counter[str](), Counter[str]()
    for event in map(parse_event, lines):
        if isinstance(event, PlayerSettled):
            staked[event.player] += event.staked
            paid[event.player] += event.payout
    rows: list[list[str | Text]] = [
        [
            Text(bot, "cyan"),
            *(format_money(sums[bot], CURRENCY) for sums in (staked, paid)),
            gain_text(paid[bot] - staked[bot], CURRENCY),
            format_money(balance, CURRENCY),
        ]
        for bot, balance in balances.items()
    ]
    screen.heading("The wallet", "It took each stake first, and paid only what the events told it.")
    screen.indented(grid(["Player", ">Staked", ">Paid", ">Result", ">Balance"], rows))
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


def show_evidence(screen: Screen, record: Path, kept: Path, scratch: Path) -> bool:
    """Sign the record, fetch a receipt, and return whether it holds.

    The signed log and the receipt stay in `kept`. The signing key is deleted with `scratch`.
    """
    log, receipt = kept / "log", kept / "receipt.txt"
    key = _sign(screen, record, log, scratch)
    log_flags = ("--log", str(log), "--log-key", key)
    api = ("api", "--record", str(record), *log_flags)
    round_path = _look_up(screen, api, receipt, scratch)
    holds = show_receipt(screen, receipt.read_bytes(), key)
    # BLACKJACK_DATABASE may name a real database, which must never get the bots' bets.
    own_database = ("--database", f"sqlite:///{kept}/api.db")
    steps = {
        "Check the receipt yourself:": ("audit", "verify-receipt", str(receipt), "--log-key", key),
        "Audit the record, against the log:": ("audit", "verify", str(record), *log_flags),
        "Take a seat:": ("play",),
        "Browse what was just played:": (*api, *own_database),
    }
    screen.heading("Next", f"Nothing is left running. The evidence is in {printable(str(kept))}.")
    for what, arguments in steps.items():
        screen.show(Text(what))
        screen.unwrapped(command_text(*arguments))
    screen.show(Text("and open that round's page, which checks itself in your browser:"))
    page = f"http://{LOOPBACK}:{HTTP_PORT}{round_path}/page?player={PLAYER}"
    screen.unwrapped(Text(f"  {page}", "bold"))
    return holds


def _sign(screen: Screen, record: Path, log: Path, scratch: Path) -> str:
    """Write the signed log, and return its verifier key."""
    screen.heading("The signed log", "The notary signs one checkpoint, which covers every round.")
    with screen.waiting("Signing"):
        key = output_of(scratch, "notary", "keygen", "notary.key", "--origin", ORIGIN)
        output_of(scratch, "notary", "run", record, "--signing-key", "notary.key", "--log", log)
    for line in (log / "checkpoint").read_text(encoding="utf-8").splitlines():
        screen.unwrapped(Text(f"  {line}".rstrip(), "cyan"))
    return key


def _look_up(screen: Screen, api: tuple[str, ...], receipt: Path, scratch: Path) -> str:
    """Run `api`, save the receipt of the player's last round, and return that round's URL path."""
    screen.heading("A look-up", f"The query service reads the record, and gives {PLAYER}'s rounds.")
    port = free_port()
    with Parts(scratch) as parts:
        parts.start("query service", *api, "--database", "sqlite:///api.db", port=port)
        with screen.waiting("Starting the query service"):
            parts.await_ready()
        history = f"/v1/rounds?player={PLAYER}&limit={ROUNDS_SHOWN}"
        rounds = json.loads(_get(port, history))["rounds"]
        round_path = f"/v1/rounds/{rounds[0]['round_id']}"
        receipt.write_bytes(_get(port, f"{round_path}/receipt?player={PLAYER}"))
    screen.indented(Text(f"GET {history}", "bold"))
    for round_ in rounds:
        result = result_text(round_["staked"], round_["payout"], round_["currency"])
        screen.indented(Text.assemble(f"Round {round_['round']}: {PLAYER} ", result))
    return round_path


def show_receipt(screen: Screen, receipt: bytes, key: str) -> bool:
    about = (
        f"These {len(receipt):,} bytes prove {PLAYER}'s last round to anyone who has the log's key."
    )
    screen.heading("A receipt", about)
    try:
        checked = check_receipt(receipt, key)
    except NotProven as error:
        screen.failed(f"The receipt fails: {error}.")
        return False
    if paid := checked.slip.settlement:
        for name in [*sorted({line.hand for line in paid.lines}), "dealer"]:
            if cards := checked.hands.get(name):  # Insurance may be on a hand that was split.
                screen.indented(hand_line(HandView(name, list(cards))))
        result = result_text(paid.staked, paid.payout, paid.currency)
        screen.indented(Text.assemble(f"{PLAYER} ", result))
    dealt = counted(len(checked.entry.cards), "card")
    screen.done(f"The signature, both paths, the seed, {dealt} and the payout hold.")
    return True


def _get(port: int, path: str) -> bytes:
    try:
        return get(port, path)
    except OSError as error:
        raise CannotRun(f"The query service did not answer {path}: {error}") from None
