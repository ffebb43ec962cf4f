"""blackjack archive"""

import os
import signal

import click

from blackjack.cli.lazy import LazyGroup


@click.group(
    "archive",
    cls=LazyGroup,
    package="blackjack.cli",
    prefix="archive_",
    names=["write", "restore", "trim"],
)
def command() -> None:
    """Keep the events cheaply in a folder or an S3 bucket, and restore from there.

    \b
    Examples:
      blackjack archive write --to s3://casino/events --follow
      blackjack audit verify s3://casino/events
    """


def end_at_any_stop() -> None:
    """For a command that is safe to cut off. An orderly end would wait for a hung store or broker,
    and a container's first process ignores a signal that has no handler.
    """

    def end(*_: object) -> None:
        try:
            os.write(2, b"Error: It was stopped before it had finished. Run it again to go on.\n")
        finally:
            os._exit(2)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
