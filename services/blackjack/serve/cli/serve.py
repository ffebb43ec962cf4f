"""blackjack serve"""

import sys
from pathlib import Path
from typing import Any

import click
import structlog

from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import (
    archive_option,
    http_options,
    kafka_options,
    key_file_option,
    log_options,
    setting,
)
from blackjack.common.errors import CannotRun
from blackjack.common.settings import HTTP_PORT, exposure_of
from blackjack.common.signals import on_stop
from blackjack.serve.manager import SESSION_TIMEOUT_MS
from blackjack.serve.runtime.keyfile import NO_KEY, load_keyring
from blackjack.serve.runtime.partition import SNAPSHOT_EVERY
from blackjack_contracts.connection import Connection


@click.command("serve", cls=LoggedCommand)
@kafka_options
@key_file_option
@archive_option
@http_options(HTTP_PORT)
@setting(
    "--session-timeout-ms",
    type=click.IntRange(1000, 300_000),
    default=SESSION_TIMEOUT_MS,
    help="How long Kafka waits for a silent server before it gives that server's partitions to "
    "another.",
)
@setting(
    "--snapshot-every",
    type=click.IntRange(min=1),
    default=SNAPSHOT_EVERY,
    help="The least number of events between two snapshots of a partition. A restart reads only "
    "the events after the last snapshot.",
)
@log_options
@setting("--log-play/--no-log-play", default=True, help="Log each bet, action and payout.")
def command(connection: Connection, key_file: Path | None, **settings: Any) -> None:
    """Run the server, which plays the tables' commands from Kafka.

    Start several with the same settings, and they share the partitions between them.

    \b
    Example:
      blackjack serve --kafka-bootstrap localhost:9092 --key-file keys.json
    """
    # Until the loop takes the signal over. A container's first process would ignore it.
    on_stop(lambda: sys.exit(0))
    from blackjack.serve.app import ServiceSettings, serve  # Slow to import.

    if key_file is None:
        raise CannotRun(NO_KEY)
    keyring = load_keyring(key_file)
    if detail := exposure_of(key_file):
        structlog.get_logger().warning("key_file_exposed", detail=detail)
    serve(ServiceSettings(connection, keyring, **settings))
