"""Print what a program can depend on, a promise to a line. It runs under any release."""

import importlib
import inspect
from importlib.metadata import distribution

import click

(SCRIPT,) = distribution("blackjack").entry_points.select(group="console_scripts")
blackjack = importlib.import_module(SCRIPT.module).blackjack

MODULES = ("blackjack_contracts", "blackjack_contracts.client", "blackjack_contracts.money")
IN_THE_EXAMPLES = {
    "blackjack.embedded.in_process": ["InProcess"],
    "blackjack.wallet.consumer": ["follow"],
    "blackjack.wallet.ledger": ["Wallet"],
}


def python_names():
    declared = {name: importlib.import_module(name).__all__ for name in MODULES}
    for module, names in (declared | IN_THE_EXAMPLES).items():
        for name in names:
            yield from described(f"{module}.{name}", getattr(importlib.import_module(module), name))


def described(path, thing):
    yield path
    is_ours = getattr(thing, "__module__", "").startswith("blackjack")
    if inspect.isclass(thing) and is_ours:
        for name, member in vars(thing).items():
            if not name.startswith(("_", "model_")):
                yield from described(f"{path}.{name}", member)
    if (
        is_ours
        and callable(thing)
        and not (inspect.isclass(thing) and issubclass(thing, Exception))
    ):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            if not each.name.startswith("_"):
                position = "" if each.kind is each.KEYWORD_ONLY else place
                yield f"{path}({position}:{each.name}={each.default!r})"


def flags(command, path):
    yield path
    for each in command.params:
        default = each.default if isinstance(each.default, str | int) else None
        for word in (*each.opts, *each.secondary_opts):
            yield f"{path} {word} {each.envvar} {default} {each.required}"
            yield from (f"{path} {word}={choice}" for choice in getattr(each.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags(command.get_command(context, name), f"{path} {name}")


if __name__ == "__main__":
    print(*python_names(), *flags(blackjack, "blackjack"), sep="\n")
