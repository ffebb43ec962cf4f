"""blackjack serve"""

import sys
from pathlib import Path
from typing import Any

import click
import structlog
import uvloop

from blackjack.cli.settings import kafka_options, key_file_option, setting
from blackjack.errors import CannotRun
from blackjack.host.keyfile import load_keyring
from blackjack.host.partition import SNAPSHOT_EVERY
from blackjack.logs import configure_logs
from blackjack.service.app import ServiceSettings, serve
from blackjack.service.owner import SESSION_TIMEOUT_MS
from blackjack_contracts.connection import Connection


@click.command("serve")
@kafka_options
@key_file_option
@setting("--http-host", default="127.0.0.1", help="Where HTTP listens.")
@setting("--http-port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@setting(
    "--session-timeout-ms",
    type=click.IntRange(1000, 300_000),
    default=SESSION_TIMEOUT_MS,
    help="How long a silent process keeps its partitions.",
)
@setting(
    "--snapshot-every",
    type=click.IntRange(min=1),
    default=SNAPSHOT_EVERY,
    help="The fewest events between a partition's snapshots.",
)
def command(connection: Connection, key_file: Path | None, **settings: Any) -> None:
    """Run the service. Start several, and they share the partitions.

    \b
    Example:
      blackjack serve --kafka-bootstrap localhost:9092 --key-file keys.json
    """
    configure_logs()
    try:
        if key_file is None:
            raise CannotRun(
                "The service needs a key. Make one with 'blackjack keys new keys.json', "
                "and name it with --key-file or BLACKJACK_KEY_FILE."
            )
        uvloop.run(serve(ServiceSettings(connection, load_keyring(key_file), **settings)))
    except CannotRun as error:
        structlog.get_logger().critical("cannot_run", detail=str(error))
        sys.exit(2)
