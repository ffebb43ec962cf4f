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
from blackjack.playground.bots import CURRENCY, ROUND_COST_MAX
from blackjack.playground.demo import checks
from blackjack.playground.demo.brokers import serving, start_kafka
from blackjack.playground.demo.games import BOTS, GAMES, Animator, play
from blackjack.playground.parts import PATIENCE_SECONDS, Parts, first_of
from blackjack.playground.screen import Screen
from blackjack.record.source import EventSource
from blackjack.wallet.consumer import follow
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import Connection, DeadLetter, Event
from blackjack_contracts.client import Client, ClientError


def run_demo(rounds: int, record: Path | None, *, embedded: bool, broker: str | None) -> bool:
    """Return whether the wallet, the audit and the receipt all came out right."""
    screen = Screen()
    with _new_folder() as kept, tempfile.TemporaryDirectory(prefix="blackjack-demo-") as name:
        scratch, record = Path(name), record or kept / "events.jsonl"
        with (
            _new_file(record) as file,
            Wallet(scratch / "wallet.db") as wallet,
            ExitStack() as stack,
        ):
            _greet(screen)
            address = broker or (None if embedded else start_kafka(stack, scratch, screen))
            demo = _Demo(screen, wallet, rounds)
            lines = demo.play(address, scratch, is_ours=not broker)
            file.writelines(line + b"\n" for line in lines)
            balances = {bot.name: wallet.balance(bot.name) for bot in BOTS}
        agrees = checks.show_wallet(screen, lines, balances, demo.deposit)
        passed = checks.show_audit(screen, lines, through_kafka=bool(address))
        proved = checks.show_evidence(screen, record.absolute(), kept, scratch)
    return agrees and passed and proved


class _Demo:
    def __init__(self, screen: Screen, wallet: Wallet, rounds: int) -> None:
        self._screen, self._wallet, self._rounds = screen, wallet, rounds
        self._animator = Animator(screen)
        self.deposit = rounds * ROUND_COST_MAX

    def play(self, address: str | None, scratch: Path, *, is_ours: bool) -> list[bytes]:
        """Play through the Kafka at `address`, or else in this process. Return the events."""
        try:
            if address is None:
                return run(self._in_process())
            with serving(address, scratch, is_ours=is_ours) as (connection, parts):
                run_on_kafka(connection, self._on_kafka(connection, parts))
                with EventSource(None, connection) as topic:
                    return [line for _, line in topic.lines()]
        except (BaseExceptionGroup, ClientError) as error:
            raise first_of(error) from None

    async def _on_kafka(self, connection: Connection, parts: Parts) -> None:
        async with asyncio.TaskGroup() as tasks:
            beside = [
                tasks.create_task(follow(self._wallet, connection)),
                tasks.create_task(parts.watch()),
            ]
            async with Client(
                connection,
                on_message=self._animator.on_message,
                timeout=PATIENCE_SECONDS,
                retry_every=PATIENCE_SECONDS / 3,
            ) as client:
                await self._both_games(
                    client, "The server is up, and takes each command from Kafka."
                )
            for task in beside:
                task.cancel()

    async def _in_process(self) -> list[bytes]:
        def read(message: Event | DeadLetter) -> None:
            self._wallet.read(message)
            self._animator.on_message(message)

        async with InProcess() as tables, Client(tables.transport(), on_message=read) as client:
            await self._both_games(client, "Embedded mode: the same tables run in this process.")
        return tables.events

    async def _both_games(self, client: Client, once_open: str) -> None:
        with self._screen.waiting("Opening the tables"):
            tables = await asyncio.gather(
                *[client.open_table(game.table, game.mode, CURRENCY, game.rules) for game in GAMES]
            )
        self._screen.done(once_open)
        for bot in BOTS:
            self._wallet.deposit(bot.name, self.deposit, CURRENCY)
        each = format_money(self.deposit, CURRENCY)
        self._screen.done(f"{len(BOTS)} bots each have {each} in the example wallet.")
        for game, table in zip(GAMES, tables, strict=True):
            self._screen.heading(game.title, game.about)
            await play(game, table, self._wallet, self._animator, self._rounds)
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self._wallet.held():
                await asyncio.sleep(0.05)


def _greet(screen: Screen) -> None:
    screen.show(
        Text.assemble(cards_text(["AS", "KH"]), ("  blackjack", "bold")),
        Text("Bots play both games. Then an auditor checks every card and every cent.", "dim"),
        Text(" "),
    )


@contextmanager
def _new_folder() -> Iterator[Path]:
    """Make a folder that outlasts the demo, unless the demo fails."""
    folder = Path(tempfile.mkdtemp(prefix="blackjack-demo-"))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder)
        raise


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Make the record before the play, so that a bad name fails at once. A failure removes it."""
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
