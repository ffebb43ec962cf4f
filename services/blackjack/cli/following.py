"""The flags of a process that follows the record."""

import functools
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from blackjack.cli.settings import archive_option, kafka_options, log_options, setting

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection


def follower_options(command: Callable[..., None]) -> Callable[..., None]:
    """For a LoggedCommand. They are passed on as `setup`."""

    @kafka_options
    @archive_option
    @setting("--http-host", default="127.0.0.1", help="Where HTTP listens.")
    @setting("--http-port", type=click.IntRange(0, 65535), help="0 takes any free port.")
    @log_options
    @functools.wraps(command)
    def with_setup(
        connection: "Connection",
        archive: str | None,
        http_host: str,
        http_port: int | None,
        **rest: Any,
    ) -> None:
        # Until the loop takes the signal over. A container's first process would ignore it.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if rest.get("follow", True) else 2))
        from blackjack.follower.setup import FollowerSetup  # Slow to import.

        command(setup=FollowerSetup(connection, archive, http_host, http_port), **rest)

    return with_setup
