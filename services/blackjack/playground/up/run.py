"""`up` from start to end: start the parts, print the addresses, watch, and stop."""

import asyncio
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from blackjack.common.durable import write_whole
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run
from blackjack.common.terminal.command_line import quoted
from blackjack.common.text import read_small_file
from blackjack.playground.bots import CURRENCY, LIVE_BOTS
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack.playground.local_kafka.jars import can_run_kafka
from blackjack.playground.parts import (
    KAFKA,
    PATIENCE_SECONDS,
    SERVER,
    Parts,
    first_of,
    kafka_flags,
)
from blackjack.playground.screen import Screen
from blackjack.playground.up import players
from blackjack.playground.up.folder import API_DATABASE, GATEWAY_DATABASE, LEDGER, Folder
from blackjack.playground.up.games import GAMES_FILE, live_opening
from blackjack_contracts.client import Accepted, Client, Rejected, Repeated
from blackjack_contracts.connection import Connection

GATEWAY, WALLET, API, NOTARY, ARCHIVE = "gateway", "wallet", "query service", "notary", "archive"
# Play ends first, so that the notary and the archive have the last events when they stop.
STOP_ORDER = (GATEWAY,), (SERVER,), (WALLET, API, NOTARY, ARCHIVE), (KAFKA,)


class _Ports(NamedTuple):
    table: int
    wallet: int
    office: int
    notary: int
    archive: int


def run_up(path: Path | None, port: int, *, embedded: bool) -> None:
    """Run until KeyboardInterrupt, or until a part dies. With no `path`, nothing is kept."""
    os.umask(0o077)  # The parts inherit it.
    screen = Screen()
    with ExitStack() as stack:
        place = path or stack.enter_context(tempfile.TemporaryDirectory(prefix="blackjack-up-"))
        folder = Folder(Path(place).resolve())
        stack.enter_context(folder.claimed())
        parts = stack.enter_context(Parts(folder.logs))
        with _reserved(port):
            connection = _start_kafka(parts, folder, screen, embedded=embedded)
            ports = _Ports(port or free_port(), *(free_port() for _ in _Ports._fields[1:]))
        try:
            with screen.waiting("Starting the casino"):
                _start_parts(parts, folder, connection, ports)
            welcome = partial(_welcome, screen, folder, ports, is_kept=path is not None)
            run(_play(parts, folder, connection, ports, welcome))
        except KeyboardInterrupt:
            if path:
                parts.stop(*STOP_ORDER)
            raise
        except (Exception, BaseExceptionGroup) as error:
            parts.check()  # A part's death is the cause of whatever failed with it.
            raise first_of(error) from None


@contextmanager
def _reserved(port: int) -> Iterator[None]:
    """Fail before the slow start if the table's port is taken, and give it to no other part."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CannotRun(
            f"Can't listen on {LOOPBACK}:{port}: {cause}. Choose another --http-port."
        ) from None
    with listener:
        yield


def _start_kafka(
    parts: Parts, folder: Folder, screen: Screen, *, embedded: bool
) -> Connection | None:
    """Return None to run embedded. A folder stays the kind that its first start made it."""
    kind, address = folder.kind(), None
    if kind == "kafka":
        if embedded or not can_run_kafka():
            cure = "Leave out --embedded" if embedded else "Install Java 17 and Maven"
            raise CannotRun(
                f"The casino in {folder.path} runs on Kafka. {cure}, or choose another --dir."
            )
        address = parts.start_kafka(folder.kafka, screen)
    elif kind is None:
        address = None if embedded else _try_kafka(parts, folder, screen)
        folder.begin("kafka" if address else "embedded")
    elif not embedded:
        screen.note("This folder's casino was begun without Kafka, so it goes on without.")
    if address is None:
        screen.done("Embedded mode: the tables run in the gateway's process, without Kafka.")
    return Connection(address) if address else None


def _try_kafka(parts: Parts, folder: Folder, screen: Screen) -> str | None:
    """Start a new broker, or say why there is none."""
    if not can_run_kafka():
        screen.note("Kafka needs Java 17 and Maven, which are not both here.")
        return None
    shutil.rmtree(folder.kafka, ignore_errors=True)  # An interrupted start may have half made it.
    try:
        return parts.start_kafka(folder.kafka, screen)
    except CannotRun as error:
        screen.note(str(error))
        return None


def _start_parts(
    parts: Parts, folder: Folder, connection: Connection | None, ports: _Ports
) -> None:
    write_whole(folder.games, GAMES_FILE.encode())
    books = (folder.books, "--secret-file", folder.wallet_secret, "--port", str(ports.wallet))
    parts.start(WALLET, *books, module="blackjack.wallet.seamless")
    wallet = ("--wallet-url", f"http://{LOOPBACK}:{ports.wallet}")
    signed_log = ("--log", folder.signed_log, "--log-key", folder.log_key)
    if connection:
        parts.start_server(connection, folder.keys)
        events = record = kafka_flags(connection)
        files = ("--games", folder.games, "--token-file", folder.token)
        stores = ("--ledger", LEDGER, "--database", GATEWAY_DATABASE)
        secret = ("--wallet-secret-file", folder.wallet_secret)
        parts.start(
            GATEWAY,
            "gateway",
            *events,
            *wallet,
            *secret,
            *files,
            *stores,
            *signed_log,
            port=ports.table,
        )
    else:
        events, record = (str(folder.journal),), ("--record", str(folder.journal))
        goes_on = folder.journal.exists()
        folder.journal.touch()
        module = "blackjack.playground.up.embedded"
        parts.start(GATEWAY, folder.path, *wallet, module=module, port=ports.table)
        if goes_on:  # The tables cut off a torn last line, which no follower may have read.
            parts.await_ready()
    parts.start(API, "api", *record, "--database", API_DATABASE, *signed_log, port=ports.office)
    signing = ("--signing-key", folder.signing_key, "--log", folder.signed_log)
    parts.start(NOTARY, "notary", "run", *events, *signing, "--follow", port=ports.notary)
    archive = ("--to", folder.archive, "--follow")
    parts.start(ARCHIVE, "archive", "write", *events, *archive, port=ports.archive)
    parts.await_ready()


async def _open_live_table(connection: Connection) -> None:
    async with Client(connection, timeout=PATIENCE_SECONDS) as client:
        match answer := await client.send(live_opening()):
            case Accepted() | Repeated() | Rejected(reason="table_open"):
                return
    raise CannotRun(f"The live table did not open. {answer}")


async def _play(
    parts: Parts,
    folder: Folder,
    connection: Connection | None,
    ports: _Ports,
    welcome: Callable[[str], None],
) -> None:
    token = read_small_file(folder.token, "token file").strip()
    async with (
        players.casino_at(f"http://{LOOPBACK}:{ports.table}", token) as casino,
        asyncio.TaskGroup() as tasks,
    ):
        tasks.create_task(parts.watch())
        if connection:  # Embedded tables open it themselves.
            await _open_live_table(connection)
        welcome(await players.guests_address(casino))
        for bot in LIVE_BOTS:
            tasks.create_task(players.keep_playing(bot, casino))


def _welcome(screen: Screen, folder: Folder, ports: _Ports, table: str, *, is_kept: bool) -> None:
    screen.done(f"Both games are open, with play money. {len(LIVE_BOTS)} bots play the live one.")
    screen.show(Text(" "), Text("The table:"))
    screen.unwrapped(Text(f"  {table}", "bold"))
    screen.show(Text("The back office:"))
    screen.unwrapped(Text(f"  http://{LOOPBACK}:{ports.office}/office/", "bold"))
    screen.show(
        Text(" "),
        Text(
            f"The table's address is a session of the player '{players.GUEST}', for 12 hours. This "
            "gives the url of a new session, and each new player gets play money:"
        ),
    )
    screen.unwrapped(
        Text(
            f'  curl -s -H "Authorization: Bearer $(cat {quoted(str(folder.token))})" '
            f"""-d '{{"player":"ada","currency":"{CURRENCY}"}}' """
            f"{LOOPBACK}:{ports.table}/v1/sessions",
            "bold",
        )
    )
    end = "keeps its data" if is_kept else "deletes its data, which --dir would keep"
    screen.show(Text(" "), Text(f"Ctrl-C stops the casino, and {end}.", "dim"))
