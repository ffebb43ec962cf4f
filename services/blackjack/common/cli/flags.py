"""A flag that is typed is either honoured or refused.

Variables are exempt, since one environment serves many commands.
"""

from collections import Counter
from collections.abc import Collection

import click
from click.core import ParameterSource

from blackjack.common.errors import CannotRun


def refuse_given(names: Collection[str], when: str) -> None:
    """Refuse the named parameters on the command line, with "--last has no effect WHEN"."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if name in names and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise CannotRun(f"{option.opts[0]} has no effect {when}.")


def refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """Refuse a flag that takes one value and has several. click would keep only the last."""
    while isinstance(command, click.Group):
        if not words or not (inner := command.get_command(parent, words[0])):
            return
        command, words = inner, words[1:]
    context = click.Context(command, parent, resilient_parsing=True)  # Other errors come later.
    _, _, given = command.make_parser(context).parse_args(list(words))
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and _takes_one_value(option):
            flag = "/".join([option.opts[0], *option.secondary_opts])
            raise CannotRun(f"{flag} was given {count} times, but takes one value. Give it once.")


def _takes_one_value(option: click.Option) -> bool:
    return not option.multiple and (not option.is_flag or bool(option.secondary_opts))
