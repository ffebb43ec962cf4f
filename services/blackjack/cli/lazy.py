"""A group whose commands are imported only when they are run, so that each starts fast."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from blackjack.cli.flags import refuse_repeats


class LazyGroup(click.Group):
    """Each of `names` is `command` in the module of `prefix` and that name, in `package`."""

    def __init__(
        self, *arguments: Any, package: str, names: Sequence[str], prefix: str = "", **more: Any
    ) -> None:
        super().__init__(*arguments, **more)
        self._stem, self._names = f"{package}.{prefix}", list(names)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._names:
            return None
        module = import_module(self._stem + cmd_name.replace("-", "_"))
        command: click.Command = module.command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, words = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, words, ctx)
        return name, command, words

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)  # click's own status for it, 1, would mean a finding.
