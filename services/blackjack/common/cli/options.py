"""Options that several commands share. They are checked before anything is sent."""

from collections.abc import Callable
from typing import Any

import click

from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]


def together(*options: Decorator) -> Decorator:
    """Combine several options into one decorator. The help lists them in this order."""

    def add_all(command: Callback) -> Callback:
        for add in reversed(options):
            command = add(command)
        return command

    return add_all


class _Field(click.types.StringParamType):
    """Text that one of the contract's field types accepts."""

    def __init__(self, name: str, field: str, wanted: str) -> None:
        self.name, self._field, self._wanted = name, field, wanted

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pydantic import TypeAdapter  # Slow to import.

        from blackjack_contracts import fields

        try:
            return TypeAdapter(getattr(fields, self._field)).validate_python(value)
        except ValueError:
            self.fail(f"it must be {self._wanted}.", param, ctx)


name_type = _Field("id", "Name", "1 to 128 characters of UTF-8")
reason_type = _Field("text", "Remark", "at most 500 characters of UTF-8")
meta_key_type = _Field("key", "MetaKey", "1 to 32 of a-z, 0-9 and _")
currency_type = _Field("code", "Currency", "a code in capitals, such as EUR")

GAMES = click.Choice(["live", "single"])

decks_option = click.option(
    "--decks",
    type=click.IntRange(DECKS_MIN, DECKS_MAX),
    default=6,
    show_default=True,
    help="The number of decks in the shoe.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)
