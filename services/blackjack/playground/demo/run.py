"""The demo from start to end: set up, play, settle, audit, and clear away."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from rich.text import Text

from blackjack.common.amounts import format_money
from blackjack.common.durable import PRIVATE_FILE
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run, run_on_kafka
from blackjack.common.terminal.cards import cards_text
from blackjack.embedded.in_process import InProcess
from blackjack.playground.demo import evidence, results
from blackjack.playground.demo.bots import ROUND_COST_MAX
from blackjack.playground.demo.games import BOTS, CURRENCY, GAMES, Commentator, open_tables, play
from blackjack.playground.demo.screen import Screen
from blackjack.playground.demo.services import PATIENCE_SECONDS, Service, serving, start_kafka
from blackjack.record.source import EventSource
from blackjack.wallet.consumer import follow
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import DeadLetter, Event
from blackjack_contracts.client import Client, ClientError


def run_demo(rounds: int, record: Path | None, *, embedded: bool, broker: str | None) -> bool:
    """Whether the wallet, the audit and the receipt all came out right."""
    screen = Screen()
    with ExitStack() as stack:
        kept = stack.enter_context(_new_file(record)) if record else None
        _greet(screen)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="blackjack-demo-")))
        wallet = stack.enter_context(Wallet(folder / "wallet.db"))
        demo = _Demo(screen, wallet, rounds)
        try:
            if address := broker or (None if embedded else start_kafka(stack, folder, screen)):
                service = stack.enter_context(serving(address, folder, is_ours=not broker))
                run_on_kafka(service.connection, demo.on_kafka(service))
                with EventSource(None, service.connection) as topic:
                    lines = [line for _, line in topic.lines()]
            else:
                lines = run(demo.in_process())
        except (BaseExceptionGroup, ClientError) as error:
            raise _first_of(error) from None
        if kept:
            kept.writelines(line + b"\n" for line in lines)
        balances = {bot.name: wallet.balance(bot.name) for bot in BOTS}
    agrees = results.show_wallet(screen, lines, balances, demo.deposit)
    passed = results.show_audit(screen, lines, through_kafka=bool(address))
    proved = _prove(screen, lines, record)
    return agrees and passed and proved


def _prove(screen: Screen, lines: list[bytes], record: Path | None) -> bool:
    with _new_folder() as kept, tempfile.TemporaryDirectory(prefix="blackjack-demo-") as scratch:
        if record is None:
            record = kept / "events.jsonl"
            record.write_bytes(b"".join(line + b"\n" for line in lines))
        record, log = record.absolute(), kept / "log"
        key = evidence.sign(screen, record, log, Path(scratch))
        left = evidence.look_up(screen, record, log, key, Path(scratch))
    proved = evidence.show_receipt(screen, left.receipt.read_bytes(), key)
    results.show_next_steps(screen, left)
    return proved


class _Demo:
    def __init__(self, screen: Screen, wallet: Wallet, rounds: int) -> None:
        self._screen, self._wallet, self._rounds = screen, wallet, rounds
        self._commentator = Commentator(screen)
        self.deposit = rounds * ROUND_COST_MAX

    async def on_kafka(self, service: Service) -> None:
        async with asyncio.TaskGroup() as tasks:
            beside = [
                tasks.create_task(follow(self._wallet, service.connection)),
                tasks.create_task(_watch(service)),
            ]
            async with Client(
                service.connection,
                on_message=self._commentator.hear,
                timeout=PATIENCE_SECONDS,
                retry_every=PATIENCE_SECONDS / 3,
            ) as client:
                await self._play(client, "The service is up, and takes each command from Kafka.")
            for task in beside:
                task.cancel()

    async def in_process(self) -> list[bytes]:
        def hear(message: Event | DeadLetter) -> None:
            self._wallet.read(message)
            self._commentator.hear(message)

        async with InProcess() as tables, Client(tables.transport(), on_message=hear) as client:
            await self._play(client, "Embedded mode: the same tables run in this process.")
        return tables.events

    async def _play(self, client: Client, once_open: str) -> None:
        with self._screen.waiting("Opening the tables"):
            tables = await open_tables(client)
        self._screen.done(once_open)
        for bot in BOTS:
            self._wallet.deposit(bot.name, self.deposit, CURRENCY)
        each = format_money(self.deposit, CURRENCY)
        self._screen.done(f"{len(BOTS)} bots each have {each} in the example wallet.")
        for game, table in zip(GAMES, tables, strict=True):
            self._screen.heading(game.title, game.about)
            await play(game, table, self._wallet, self._commentator, self._rounds)
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self._wallet.held():
                await asyncio.sleep(0.05)


def _greet(screen: Screen) -> None:
    screen.show(
        Text.assemble(cards_text(["AS", "KH"]), ("  blackjack", "bold")),
        Text("Bots play both games. Then an auditor checks every card and every cent.", "dim"),
        Text(" "),
    )


async def _watch(service: Service) -> None:
    while True:
        service.process.check()
        await asyncio.sleep(0.2)


def _first_of(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return CannotRun(str(error)) if isinstance(error, ClientError) else error


@contextmanager
def _new_folder() -> Iterator[Path]:
    """It outlasts the demo, unless that fails."""
    folder = Path(tempfile.mkdtemp(prefix="blackjack-demo-"))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Made before the play, so that a bad name is known at once, and removed if that fails."""
    try:
        file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE), "wb")
    except FileExistsError:
        raise CannotRun(f"{path} exists, and was left as it is. Choose another --record.") from None
    except OSError as error:
        raise CannotRun(f"Can't write the record {path}: {error.strerror}.") from None
    try:
        with file:
            yield file
    except BaseException:
        path.unlink()
        raise
