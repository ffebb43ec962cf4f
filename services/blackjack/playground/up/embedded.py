"""The gateway and the tables in one process, which `up` starts where it runs no Kafka."""

import asyncio
import gc
from functools import partial
from pathlib import Path

import click

from blackjack.api.database import parse_url
from blackjack.api.evidence import LogAddress
from blackjack.api.guard import Tokens
from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import host
from blackjack.common.text import read_small_file
from blackjack.embedded.in_process import InProcess
from blackjack.gateway import app
from blackjack.gateway.games import read_games
from blackjack.gateway.wallet import read_secrets
from blackjack.playground.up.folder import GATEWAY_DATABASE, LEDGER, Folder
from blackjack.playground.up.games import live_opening
from blackjack.record.follower.options import FollowerSetup
from blackjack_contracts.client import ClientError
from blackjack_contracts.connection import Connection


@click.command(cls=LoggedCommand)
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--wallet-url", required=True)
@click.option("--http-port", type=int, required=True)
def main(path: Path, wallet_url: str, http_port: int) -> None:
    folder = Folder(path)
    settings = app.Settings(
        read_games(folder.games),
        wallet_url,
        read_secrets(folder.wallet_secret),
        Tokens(folder.token),
        parse_url(LEDGER),
        parse_url(GATEWAY_DATABASE),
        LogAddress(str(folder.signed_log), read_small_file(folder.log_key, "log key").strip()),
    )
    no_kafka = Connection("")
    gc.freeze()  # A collection that visited every module would hold up streams.
    host(partial(_serve, settings, FollowerSetup(no_kafka, http_port=http_port), folder.journal))


async def _serve(
    settings: app.Settings, setup: FollowerSetup, journal: Path, stopping: asyncio.Future[None]
) -> None:
    async with InProcess(journal, keeps_events=False) as tables:
        tables.take(live_opening().to_json())
        watching = asyncio.create_task(_stop_if_failed(tables, stopping))
        await app.serve(settings, setup, str(journal), tables.transport, stopping)
        if watching.done():
            watching.result()
        watching.cancel()


async def _stop_if_failed(tables: InProcess, stopping: asyncio.Future[None]) -> None:
    """Stop if the tables fail, as on a full disk. The gateway would wait for them for ever."""
    transport = tables.transport()
    try:
        while True:
            await transport.receive()
    except ClientError as error:
        if not stopping.done():
            stopping.set_result(None)
        raise CannotRun(str(error)) from None


if __name__ == "__main__":
    main()
