"""python -m blackjack.wallet"""

import asyncio
import json
import logging
import os
import signal
import socket
import sqlite3
import threading
import time
from contextlib import suppress
from typing import BinaryIO

import click
from aiokafka.errors import KafkaError, OffsetOutOfRangeError

from blackjack_contracts import Connection
from blackjack_contracts.client import ClientError
from blackjack_contracts.money import Gap

from .consumer import catch_up, follow, log, rewind_for, whole_export
from .ledger import NotCompared, Wallet

STOP_SECONDS_MAX = 8  # After a signal. Docker kills a process after 10 s, and Kubernetes after 30.

_ADVICE = (
    "If the topics were restored, start the wallet with --rewind. If events that it has "
    "not read were trimmed, give it an export of the archive with --catch-up."
)


class Stopped(click.ClickException):
    exit_code = 2


class _Command(click.Command):
    """A command that refuses a flag which would have no effect."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        rest = super().parse_args(ctx, args)
        flags = [each.opts[0] for each in given if isinstance(each, click.Option)]
        for flag in flags:
            if flags.count(flag) > 1:
                raise click.UsageError(f"Give {flag} only once.", ctx)
            if flag in ("--differences", "--booked") and len(set(flags)) > 1:
                other = next(each for each in flags if each != flag)
                raise click.UsageError(f"{flag} can't be combined with {other}.", ctx)
        return rest


@click.command(cls=_Command)
@click.argument("file", type=click.Path(dir_okay=False))
@click.option(
    "--kafka-bootstrap",
    envvar="BLACKJACK_KAFKA_BOOTSTRAP",
    default="localhost:9092",
    show_default=True,
    help="The addresses of the Kafka brokers, separated by commas.",
)
@click.option(
    "--topic-prefix",
    envvar="BLACKJACK_TOPIC_PREFIX",
    default="blackjack",
    show_default=True,
    help="The prefix of the names of the Kafka topics.",
)
@click.option(
    "--rewind",
    is_flag=True,
    help="Read the topics again from their start, after they were restored. The server "
    "must be running. Nothing is paid twice. Use this flag for one start only.",
)
@click.option(
    "--catch-up",
    "export",
    type=click.File("rb"),
    help="First read the events that were trimmed from Kafka, from this export of the "
    "archive. Add the line END to the export, to show that it is whole.",
)
@click.option(
    "--differences",
    is_flag=True,
    help="After a rewind, list where the wallet's payments differ from the restored events, "
    "and exit.",
)
@click.option(
    "--booked",
    type=int,
    metavar="NUMBER",
    help="Record that you have booked the differences up to this number in your "
    "accounts, and exit.",
)
def main(
    file: str,
    kafka_bootstrap: str,
    topic_prefix: str,
    rewind: bool,
    export: BinaryIO | None,
    differences: bool,
    booked: int | None,
) -> None:
    """Run the example wallet, until Ctrl-C.

    It reads the tables' events from Kafka, and pays the players what those say is due. It keeps the
    balances in the SQLite database FILE.

    \b
    Example:
      python -m blackjack.wallet wallet.db --kafka-bootstrap localhost:9092
    """
    try:
        if differences:
            _list_differences(file)
        elif booked is not None:
            _mark_booked(file, booked)
        else:
            _pay(file, Connection(kafka_bootstrap, topic_prefix), rewind, export)
    except sqlite3.Error as error:
        raise Stopped(f"Can't use the wallet {file}: {error}.") from None


def _pay(file: str, connection: Connection, rewind: bool, export: BinaryIO | None) -> None:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    _stop_at_a_signal()
    try:
        with suppress(KeyboardInterrupt), Wallet(file, create=not rewind) as wallet:
            if rewind:
                asyncio.run(rewind_for(wallet, connection))
            if export:
                asyncio.run(catch_up(wallet, connection, whole_export(export)))
            asyncio.run(follow(wallet, connection))
    except (Gap, OffsetOutOfRangeError) as error:
        cause = (
            error
            if isinstance(error, Gap)
            else "Kafka no longer has the offset that the wallet reads from."
        )
        raise Stopped(f"The wallet stopped, with nothing half applied. {cause} {_ADVICE}") from None
    except (ClientError, KafkaError, ValueError) as error:
        raise Stopped(f"The wallet stopped, with nothing half applied. {error}") from None


def _stop_at_a_signal() -> None:
    """Stop in good order if that is quick, and otherwise just exit, which the ledger survives.

    The limit needs a thread, since Python runs no signal handler while SQLite waits for a lock.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())

    def exit_when_overdue() -> None:
        receiver.recv(1)
        time.sleep(STOP_SECONDS_MAX)
        os._exit(0)

    threading.Thread(target=exit_when_overdue, daemon=True).start()


def _list_differences(file: str) -> None:
    try:
        with Wallet(file, create=False) as wallet:
            differences = wallet.differences()
    except NotCompared as error:
        raise Stopped(f"Can't list the differences of the wallet {file}. {error}") from None
    for difference in differences:
        fields = difference._asdict()
        named = fields.pop("command").model_dump(include={"id", "table", "round_id", "player"})
        click.echo(json.dumps({"number": difference.number} | named | fields))
    if differences:
        last = differences[-1].number
        click.echo(f"Book each amount under its number. Then run with --booked {last}.", err=True)
    else:
        click.echo("The last rewind has left nothing to book.", err=True)


def _mark_booked(file: str, number: int) -> None:
    try:
        with Wallet(file, create=False) as wallet:
            wallet.mark_booked(number)
    except ValueError as error:
        raise Stopped(str(error)) from None
    click.echo(f"The differences up to number {number} will not be listed again.", err=True)


if __name__ == "__main__":
    main()
