"""The demo's end: the notary signs the record, and the query service gives a player's receipt."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.errors import CannotRun
from blackjack.common.terminal.cards import cards_text, gain_text, hand_name
from blackjack.common.wording import counted
from blackjack.playground.demo.games import GAMES
from blackjack.playground.demo.screen import Screen
from blackjack.playground.demo.services import PATIENCE_SECONDS, Process, output_of, running
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack_contracts.fields import Json
from blackjack_contracts.receipts import NotProven, check_receipt

ORIGIN = "demo.example/log"
PLAYER = GAMES[0].bots[0].name
ROUNDS_SHOWN = 3


@dataclass(frozen=True)
class Evidence:
    """What the demo leaves behind. The signing key is not part of it."""

    record: Path
    log: Path
    key: str
    receipt: Path
    page: str  # The path of that round's page, in the query service.


def sign(screen: Screen, record: Path, log: Path, scratch: Path) -> str:
    """The verifier key."""
    screen.heading("The signed log", "The notary signs one checkpoint, which covers every round.")
    with screen.waiting("Signing"):
        key = output_of(scratch, "notary", "keygen", "notary.key", "--origin", ORIGIN)
        output_of(scratch, "notary", "run", record, "--signing-key", "notary.key", "--log", log)
    for line in (log / "checkpoint").read_text(encoding="utf-8").splitlines():
        screen.unwrapped(Text(line, "cyan"))
    return key


def look_up(screen: Screen, record: Path, log: Path, key: str, scratch: Path) -> Evidence:
    screen.heading("A look-up", f"The query service reads the record, and gives {PLAYER}'s rounds.")
    port = free_port()
    flags = ("--log", log, "--log-key", key, "--database", "sqlite:///api.db")
    with running(scratch, "api", "--record", record, *flags, "--http-port", str(port)) as api:
        with screen.waiting("Starting the query service"):
            _await_ready(api, port)
        history = f"/v1/rounds?player={PLAYER}&limit={ROUNDS_SHOWN}"
        rounds = json.loads(_get(port, history))["rounds"]
        latest = f"/v1/rounds/{rounds[0]['round_id']}"
        receipt = log.with_name("receipt.txt")
        receipt.write_bytes(_get(port, f"{latest}/receipt?player={PLAYER}"))
    screen.indented(Text(f"GET {history}", "bold"))
    for round_ in rounds:
        screen.indented(Text.assemble(f"round {round_['round']}: ", _result(round_)))
    return Evidence(record, log, key, receipt, f"{latest}/page?player={PLAYER}")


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
        for name in [*dict.fromkeys(line.hand for line in paid.lines), "dealer"]:
            if cards := checked.hands.get(name):  # Insurance may be on a hand that was split.
                screen.indented(Text.assemble(f"{hand_name(name):8}", cards_text(cards)))
        screen.indented(Text.assemble(f"{PLAYER} ", _result(paid.model_dump())))
    dealt = counted(len(checked.entry.cards), "card")
    screen.done(f"The signature, both paths, the seed, {dealt} and the payout hold.")
    return True


def _result(settled: Json) -> Text:
    staked, payout, currency = settled["staked"], settled["payout"], settled["currency"]
    said = f"staked {format_money(staked, currency)}, paid {format_money(payout, currency)} ("
    return Text.assemble(said, gain_text(payout - staked, currency), ")")


def _await_ready(api: Process, port: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        api.check()
        try:
            _get(port, "/health/ready")
        except CannotRun:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        else:
            return


def _get(port: int, path: str) -> bytes:
    direct = build_opener(ProxyHandler({}))
    try:
        with direct.open(f"http://{LOOPBACK}:{port}{path}", timeout=PATIENCE_SECONDS) as answer:
            return bytes(answer.read())
    except OSError as error:
        raise CannotRun(f"The query service did not answer {path}: {error}") from None
