"""blackjack audit"""

import click

from blackjack.cli.lazy import LazyGroup

SUBCOMMANDS = (
    "verify",
    "round",
    "player",
    "report",
    "export",
    "reconcile",
    "receipt",
    "verify-receipt",
    "sample",
)


@click.group("audit", cls=LazyGroup, package=__name__, names=SUBCOMMANDS)
def command() -> None:
    """Check and report on the events. No key is needed.

    A record is each FILE in turn: JSON Lines, compressed or not, a folder of them, an archive, a
    URL, or '-' for standard input. With no FILE it is the events topic.

    \b
    Examples:
      blackjack audit verify events.jsonl
      blackjack audit round events.jsonl --table roma --round 7
    """
