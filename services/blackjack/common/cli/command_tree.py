"""Every command under a click group, for the manual and the doctor."""

from collections.abc import Iterator

import click


def commands_under(group: click.Group, path: str = "") -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from commands_under(command, f"{path}{name} ")
        elif command:
            yield path + name, command


def settings_under(group: click.Group) -> dict[str, click.Parameter]:
    """By variable, as the first command that has it says it, with `serve` first."""
    settings: dict[str, click.Parameter] = {}
    for _, command in sorted(commands_under(group), key=lambda each: each[0] != "serve"):
        for parameter in command.params:
            if isinstance(parameter.envvar, str):
                settings.setdefault(parameter.envvar, parameter)
    return settings
