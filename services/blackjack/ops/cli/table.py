"""blackjack table

Each command imports its work when it runs, since the client is slow to import.
"""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.options import (
    GAMES,
    currency_type,
    json_option,
    name_type,
    reason_type,
    together,
)
from blackjack.common.cli.settings import archive_option, kafka_options
from blackjack.record.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection
    from blackjack_contracts.fields import Mode

_table_argument = click.argument("table", type=name_type)
_tables_argument = click.argument("tables", type=name_type, nargs=-1, metavar="[TABLE]...")
_reason_option = click.option("--reason", type=reason_type, help="Why, for the record.")
_request_options = together(
    click.option(
        "--timeout",
        type=click.IntRange(1, 86_400),
        default=30,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the service's answer.",
    ),
    json_option,
    kafka_options,
)
_order_options = together(
    click.option("--by", type=name_type, metavar="NAME", help="Who ordered it, for the record."),
    _request_options,
)
# These rules are not one number or word, so their flags have a form of their own.
_SPECIAL_FLAGS: dict[str, dict[str, Any]] = {
    "currencies": {
        "param_decls": ["--also", "currencies"],
        "multiple": True,
        "metavar": "CODE:MIN:MAX[:ROUND]",
        "help": "A further currency with its limits, or 'none'. Repeat it to name them all.",
    },
    "surrender_prices": {
        "type": click.Path(dir_okay=False, path_type=Path),
        "help": "Live only: a whole price list, as CSV or JSON.",
    },
}


class _TakesRules(click.Command):
    """A command with a flag for each rule. They are made late, since the rules import pydantic."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from blackjack_contracts.rules import RULES, RuleChanges

        if not any(each.name in RULES for each in self.params):
            at = [each.name for each in self.params].index("by")
            self.params[at:at] = [
                _flag_for(name, rule.allowed, RuleChanges.model_fields[name].description)
                for name, rule in RULES.items()
            ]
        return super().get_params(ctx)


def _flag_for(rule: str, allowed: Any, meaning: str) -> click.Option:
    flag: dict[str, Any] = {"param_decls": ["--" + rule.replace("_", "-")], "help": meaning}
    if get_origin(allowed) is Literal:
        flag["type"] = click.Choice(get_args(allowed))
    else:
        flag["type"] = name_type if str in get_args(allowed) else int
    if special := _SPECIAL_FLAGS.get(rule):
        flag |= {"type": None} | special
    return click.Option(**flag)


def _rules_in(flags: dict[str, Any]) -> dict[str, Any]:
    from blackjack.odds.price_list import read_price_list

    rules = {name: value for name, value in flags.items() if value not in (None, ())}
    if path := rules.get("surrender_prices"):
        rules["surrender_prices"] = read_price_list(path)
    if further := rules.get("currencies"):
        rules["currencies"] = {} if further == ("none",) else dict(map(_currency_limits, further))
        if 0 < len(rules["currencies"]) < len(further):
            raise click.UsageError("--also names a currency twice. Give each one's limits once.")
    return rules


def _currency_limits(text: str) -> tuple[str, dict[str, int]]:
    if not re.fullmatch(r"\w+(:[0-9]{1,16}){2,3}", text):
        raise click.UsageError(f"--also takes CODE:MIN:MAX, as in JPY:100:50000, and not {text!r}.")
    code, *numbers = text.split(":")
    names = ("min_stake", "max_stake", "max_round_stake")
    return code, dict(zip(names, map(int, numbers), strict=False))


@contextmanager
def _naming_the_flag(flags: dict[str, Any]) -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        text = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        for name in flags:
            flag = "--also" if name == "currencies" else "--" + name.replace("_", "-")
            text = re.sub(rf"(rules\.)?(?<![\w-]){name}\b", flag, text)
        raise click.UsageError(text + ".") from None


@click.group("table")
def command() -> None:
    """Open, change, close and inspect the tables on Kafka.

    The exit status is 0 if it was done, 1 if the service refused, and 2 if no answer came.

    \b
    Examples:
      blackjack table open roma --mode live --currency EUR
      blackjack table close --all --reason maintenance
    """


@command.command("open", cls=_TakesRules)
@_table_argument
@click.option("--mode", type=GAMES, required=True, help="The game. It can never change.")
@click.option("--currency", type=currency_type, required=True, help="Nor can this.")
@_order_options
def open_(
    connection: "Connection",
    table: str,
    mode: "Mode",
    currency: str,
    by: str | None,
    timeout: int,
    as_json: bool,
    **rules: Any,
) -> None:
    """Open a table, reopen a closed one, or resume a halted one.

    A rule that is left out takes its default, also when a table reopens: it then warns of what
    changed. 'table reopen' keeps the rules.

    \b
    Example:
      blackjack table open roma --mode live --currency EUR --max-stake 50000
    """
    from blackjack.ops.cli.table_output import report
    from blackjack.ops.tables import Operator
    from blackjack_contracts import OpenTable, RuleChoices
    from blackjack_contracts.client.table import new_id

    with _naming_the_flag(rules):
        # Without any, a halted round resumes under the rules that it has.
        choices = RuleChoices(**named) if (named := _rules_in(rules)) else None
        asked = OpenTable(
            id=new_id(), table=table, mode=mode, currency=currency, rules=choices, by=by
        )
    sys.exit(report([Operator(connection, timeout).open(asked)], as_json))


@command.command("set", cls=_TakesRules)
@_table_argument
@_order_options
def set_(
    connection: "Connection", table: str, by: str | None, timeout: int, as_json: bool, **rules: Any
) -> None:
    """Change the rules that are named, from the next round. The others stay as they are.

    \b
    Example:
      blackjack table set roma --max-stake 20000 --also JPY:100:30000
    """
    from blackjack.ops.cli.table_output import report
    from blackjack.ops.tables import Operator
    from blackjack_contracts import RuleChanges

    if not (named := _rules_in(rules)):
        raise click.UsageError("Name a rule to change, such as --max-stake.")
    with _naming_the_flag(rules):
        changes = RuleChanges(**named)
    sys.exit(report([Operator(connection, timeout).set_rules(table, changes, by)], as_json))


@command.command()
@_tables_argument
@click.option("--all", "every", is_flag=True, help="Every closed table.")
@archive_option
@_order_options
def reopen(
    connection: "Connection",
    tables: tuple[str, ...],
    every: bool,
    archive: str | None,
    by: str | None,
    timeout: int,
    as_json: bool,
) -> None:
    """Open closed tables with the rules that they last had.

    \b
    Examples:
      blackjack table reopen roma
      blackjack table reopen --all --by ops
    """
    from blackjack.ops.cli.table_output import report
    from blackjack.ops.tables import Operator

    names = _chosen(connection, archive, tables, every, ("closed", "closing"))
    if not names and not as_json:
        click.echo("No table is closed.")
    sys.exit(report(Operator(connection, timeout).reopen(names, by), as_json))


def _chosen(
    connection: "Connection",
    archive: str | None,
    tables: tuple[str, ...],
    every: bool,
    statuses: tuple[str, ...],
) -> list[str]:
    from blackjack.ops.table_list import read_tables

    if every == bool(tables):
        raise click.UsageError("Name the tables, or give --all, but not both.")
    if not every:
        refuse_given(["archive"], "without --all")
        return list(dict.fromkeys(tables))
    views = read_tables(connection, ProgressBar(), archive)
    return [name for name, view in views.items() if view.status in statuses]


@command.command()
@_tables_argument
@click.option("--all", "every", is_flag=True, help="Every table.")
@archive_option
@click.option(
    "--wait",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="Wait this long for rounds in play to end. If one has not, the exit status is 1.",
)
@_reason_option
@_order_options
def close(
    connection: "Connection",
    tables: tuple[str, ...],
    every: bool,
    archive: str | None,
    timeout: int,
    as_json: bool,
    **closing: Any,
) -> None:
    """Refuse new bets, let any round with stakes finish, and close.

    \b
    Examples:
      blackjack table close roma milano
      blackjack table close --all --reason maintenance --wait 600
    """
    from blackjack.ops.cli.table_output import report
    from blackjack.ops.tables import Operator

    names = _chosen(connection, archive, tables, every, ("open", "closing", "halted"))
    results = Operator(connection, timeout).close(names, **closing)
    if not results and not as_json:
        click.echo("No table is open.")
    sys.exit(report(results, as_json))


@command.command()
@_table_argument
@click.option("--round-id", type=name_type, help="Only this round. Default: the one that is open.")
@_reason_option
@_order_options
def void(connection: "Connection", table: str, timeout: int, as_json: bool, **voiding: Any) -> None:
    """Call off the open round, and pay every stake back.

    \b
    Example:
      blackjack table void roma --reason "wallet outage" --by ops
    """
    from blackjack.ops.cli.table_output import report
    from blackjack.ops.tables import Operator

    sys.exit(report([Operator(connection, timeout).void(table, **voiding)], as_json))


@command.command()
@_table_argument
@click.option("--player", type=name_type, help="Show this player's money too.")
@_request_options
def show(
    connection: "Connection", table: str, player: str | None, timeout: int, as_json: bool
) -> None:
    """Show a table's status, rules, cards and open window.

    \b
    Example:
      blackjack table show roma --player p7
    """
    from blackjack.ops.cli.table_output import print_table, report
    from blackjack.ops.tables import Operator, Result

    shown = Operator(connection, timeout).show(table, player)
    if isinstance(shown, Result):
        sys.exit(report([shown], as_json))
    print_table(shown, as_json)


@command.command("list")
@archive_option
@json_option
@kafka_options
def list_(connection: "Connection", archive: str | None, as_json: bool) -> None:
    """List every table that was ever opened.

    It needs no running service: it reads the last snapshots, and the events after them.

    \b
    Example:
      blackjack table list --json
    """
    from blackjack.ops.cli.table_output import print_list
    from blackjack.ops.table_list import read_tables

    print_list(read_tables(connection, ProgressBar(), archive), as_json)
