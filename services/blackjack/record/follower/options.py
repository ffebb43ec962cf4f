"""The flags of a process that follows the record."""

import functools
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.logged import give_up
from blackjack.common.cli.options import Callback, Decorator, together
from blackjack.common.cli.settings import (
    archive_option,
    http_options,
    kafka_options,
    log_options,
    setting,
)
from blackjack.common.signals import STOPPED_EARLY, exit_within, on_stop

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection

EXIT_SECONDS_MAX = 2  # Once the work has ended, for threads that still wait on a pipe or a host.
JOBS_MAX = 64  # One committer keeps up with far fewer, and each is a process of about 150 MB.

jobs_option = setting(
    "--jobs",
    type=click.IntRange(1, JOBS_MAX),
    default=1,
    help="How many processes share the reading of the events. Raise it if one core can't keep up.",
)


@dataclass(frozen=True)
class FollowerSetup:
    connection: "Connection"
    archive: str | None = None  # Read first, where the topic no longer has what is needed.
    http_host: str = "127.0.0.1"
    http_port: int | None = None  # None for no HTTP.


def follower_options(http_port: int | None = None) -> Decorator:
    """The followers' flags, for a LoggedCommand. It receives them as one `setup`."""
    return together(kafka_options, archive_option, http_options(http_port), log_options, _as_setup)


def _as_setup(command: Callback) -> Callback:
    @functools.wraps(command)
    def with_setup(
        connection: "Connection",
        archive: str | None,
        http_host: str,
        http_port: int | None,
        **rest: Any,
    ) -> None:
        if http_port is None:
            refuse_given(["http_host"], "without --http-port")
        # This serves until the loop takes over. A container's first process would ignore SIGTERM.
        on_stop(lambda: sys.exit(0) if rest.get("follow", True) else give_up(STOPPED_EARLY))
        try:
            command(setup=FollowerSetup(connection, archive, http_host, http_port), **rest)
        except Exception:
            exit_within(EXIT_SECONDS_MAX, 2)
            raise
        exit_within(EXIT_SECONDS_MAX, 0)

    return with_setup
