"""blackjack audit"""

import click

from blackjack.cli.lazy import LazyGroup

SUBCOMMANDS = ("verify", "round", "player", "report", "export")


@click.group("audit", cls=LazyGroup, package=__name__, names=SUBCOMMANDS)
def command() -> None:
    """Check and report on the events. No key is needed.

    Each command reads FILE (JSON Lines), '-' for standard input, or with no FILE the events topic.

    \b
    Examples:
      blackjack audit verify events.jsonl
      blackjack audit round events.jsonl --table roma --round 7
    """
