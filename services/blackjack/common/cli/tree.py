"""The tree of commands. Each is imported only when it is run, so that it starts quickly."""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from blackjack.common.cli.flags import refuse_repeats


class LazyGroup(click.Group):
    """`members` maps each name to a command, or to the module that defines it as `command`."""

    def __init__(
        self, *arguments: Any, members: Mapping[str, str | click.Command], **more: Any
    ) -> None:
        super().__init__(*arguments, **more)
        self._members = members

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._members)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        member = self._members.get(cmd_name)
        return import_module(member).command if isinstance(member, str) else member

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each command with its whole summary. click would cut a long one short."""
        commands = {name: self.get_command(ctx, name) for name in self._members}
        rows = [(name, c.get_short_help_str(sys.maxsize)) for name, c in commands.items() if c]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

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


def commands_under(group: click.Group, path: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from commands_under(command, f"{path}{name} ")
        elif command:
            yield path + name, command


def settings_under(group: click.Group) -> dict[str, click.Parameter]:
    """Map each variable to its option in `serve`, or else in the first command that has it."""
    settings: dict[str, click.Parameter] = {}
    for _, command in sorted(commands_under(group), key=lambda each: each[0] != "serve"):
        for parameter in command.params:
            if isinstance(parameter.envvar, str):
                settings.setdefault(parameter.envvar, parameter)
    return settings
