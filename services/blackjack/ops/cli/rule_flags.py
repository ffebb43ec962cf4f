"""A flag for each of a table's rules, derived from the rules' declaration."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import click
from pydantic import ValidationError

from blackjack.common.cli.options import Decorator, name_type, together
from blackjack.common.wording import listed
from blackjack.odds.price_list import read_price_list
from blackjack_contracts.fields import Json, Mode
from blackjack_contracts.rules import MODES, OPTIONAL_RULES, RULES, RuleChanges, StakeLimits


def _further_currencies(_: click.Context, __: object, texts: tuple[str, ...]) -> Json | None:
    if texts == ("none",):
        return {}
    currencies = dict(map(_currency_limits, texts))
    if len(currencies) < len(texts):
        raise click.UsageError("--also names a currency twice. Give each one's limits once.")
    return currencies or None


def _currency_limits(text: str) -> tuple[str, dict[str, int]]:
    if not re.fullmatch(r"\w+(:[0-9]{1,16}){2,3}", text):
        raise click.UsageError(f"--also takes CODE:MIN:MAX, as in JPY:100:50000, and not {text!r}.")
    code, *numbers = text.split(":")
    return code, dict(zip(StakeLimits.model_fields, map(int, numbers), strict=False))


# These rules would be tedious to type as JSON, so their flags have a form of their own.
_OWN_FORMS: dict[str, dict[str, Any]] = {
    "currencies": {
        "multiple": True,
        "callback": _further_currencies,
        "metavar": "CODE:MIN:MAX[:ROUND]",
        "help": (
            "Accept another currency too, with its minimum and maximum stake and, "
            "optionally, its maximum for a round. Repeat the flag for every extra currency "
            "that the table is to have, or give 'none'."
        ),
    },
    "surrender_prices": {
        "type": click.Path(dir_okay=False, path_type=Path),
        "callback": lambda _, __, path: read_price_list(path) if path else None,
        "help": "Live only: a file with the whole list of surrender prices, as CSV or JSON.",
    },
}


def _flag_of(rule: str) -> str:
    return "--also" if rule == "currencies" else "--" + rule.replace("_", "-")


def rule_option(rule: str, allowed: Any, meaning: str | None) -> Decorator:
    """Return the option for a rule whose type is `allowed`. The rules' model checks its range."""
    flag = _flag_of(rule)
    if rule in _OWN_FORMS:
        return click.option(flag, rule, **_OWN_FORMS[rule])
    kind = get_args(allowed)[0] if get_origin(allowed) is Annotated else allowed
    if kind is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=meaning)
    if get_origin(kind) is Literal:
        return click.option(flag, type=click.Choice(get_args(kind)), help=meaning)
    if kind in (int, str):
        return click.option(flag, type=int if kind is int else name_type, help=meaning)
    return click.option(flag, type=json.loads, metavar="JSON", help=meaning)


rule_options = together(
    *[
        rule_option(name, rule.allowed, RuleChanges.model_fields[name].description)
        for name, rule in RULES.items()
    ]
)


unset_option = click.option(
    "--unset",
    type=click.Choice(OPTIONAL_RULES),
    multiple=True,
    metavar="RULE",
    help=f"Remove a rule: {listed(list(OPTIONAL_RULES), 'or')}. May be repeated.",
)


def rules_given(flags: Json) -> Json:
    return {name: value for name, value in flags.items() if value is not None}


def changes_given(flags: Json, unset: tuple[str, ...]) -> Json:
    """Return the fields of a `set_rules` that names only what the flags name."""
    given = rules_given(flags)
    if not (given or unset):
        raise click.UsageError(
            "Name a rule to change, such as --max-stake, or remove one with --unset."
        )
    for rule in unset:
        if rule in given:
            raise click.UsageError(f"Give {_flag_of(rule)} or --unset {rule}, but not both.")
    with errors_naming_flags():
        rules = RuleChanges(**given) if given else None
    return {"rules": rules, "unset": list(dict.fromkeys(unset)) or None}


def refuse_other_games(flags: Json, mode: Mode | None) -> None:
    """Refuse a rule that some of the chosen tables could not have, before any is changed."""
    for rule in rules_given(flags):
        if (modes := RULES[rule].modes) != MODES and mode not in modes:
            raise click.UsageError(
                f"{_flag_of(rule)} is for {modes[0]} tables only. Give --mode {modes[0]}."
            )


@contextmanager
def errors_naming_flags() -> Iterator[None]:
    """Turn a model's error into a usage error, in which each rule is called by its flag."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        text = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        for rule in RULES:
            text = re.sub(rf"(rules\.)?(?<![\w-]){rule}\b", _flag_of(rule), text)
        raise click.UsageError(text + ".") from None
