"""blackjack archive"""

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
