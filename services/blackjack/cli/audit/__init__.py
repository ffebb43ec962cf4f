"""blackjack audit"""

from importlib import import_module

import click

# Each is `command` in the module of its name, imported when it is run.
SUBCOMMANDS = ("verify", "round", "player", "report", "export")


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        subcommand: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return subcommand


@click.group("audit", cls=_Subcommands)
def command() -> None:
    """Check and report on the events. No key is needed.

    Each command reads FILE (JSON Lines), '-' for standard input, or with no FILE the events topic.

    \b
    Examples:
      blackjack audit verify events.jsonl
      blackjack audit round events.jsonl --table roma --round 7
    """
