"""blackjack table

The Kafka client is slow to import, so whatever needs it is imported when a command runs.
"""

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.options import (
    GAMES,
    Callback,
    currency_type,
    json_option,
    name_type,
    reason_type,
    together,
)
from blackjack.common.cli.settings import archive_option, kafka_options
from blackjack.ops.cli.rule_flags import errors_naming_flags, rule_options, rules_given
from blackjack.record.progress import ProgressBar
from blackjack_contracts import Connection, OpenTable, RuleChanges, RuleChoices
from blackjack_contracts.fields import Mode

if TYPE_CHECKING:
    from blackjack.ops.tables import Operator, Result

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
_by_option = click.option(
    "--by", type=name_type, metavar="NAME", help="Who ordered it, for the record."
)


def _sends_orders(if_none: str = "") -> Callable[[Callable[..., "list[Result]"]], Callback]:
    """Give a command an `Operator`, and print the results that it returns, or else `if_none`."""

    def decorate(send: Callable[..., "list[Result]"]) -> Callback:
        @_by_option
        @_request_options
        @functools.wraps(send)
        def run(connection: Connection, timeout: int, as_json: bool, **flags: Any) -> None:
            from blackjack.ops.cli.table_output import report
            from blackjack.ops.tables import Operator

            results = send(Operator(connection, timeout), **flags)
            if not results and not as_json:
                click.echo(if_none)
            sys.exit(report(results, as_json))

        return run

    return decorate


@click.group("table")
def command() -> None:
    """Open, change, close and inspect the tables on Kafka.

    The exit status is 0 if it was done, 1 if the service refused, and 2 if no answer came.

    \b
    Examples:
      blackjack table open roma --mode live --currency EUR
      blackjack table close --all --reason maintenance
    """


@command.command("open")
@_table_argument
@click.option("--mode", type=GAMES, required=True, help="The game. It can never change.")
@click.option("--currency", type=currency_type, required=True, help="Nor can this.")
@rule_options
@_sends_orders()
def open_(
    operator: "Operator", table: str, mode: Mode, currency: str, by: str | None, **rules: Any
) -> "list[Result]":
    """Open a table, reopen a closed one, or resume a halted one.

    A rule that is left out takes its default, also when a table reopens: it then warns of what
    changed. 'table reopen' keeps the rules.

    \b
    Example:
      blackjack table open roma --mode live --currency EUR --max-stake 50000
    """
    from blackjack_contracts.client.table import new_id

    with errors_naming_flags():
        # With no rules in the command, a halted round resumes under the rules that it has.
        choices = RuleChoices(**given) if (given := rules_given(rules)) else None
        opening = OpenTable(
            id=new_id(), table=table, mode=mode, currency=currency, rules=choices, by=by
        )
    return [operator.open(opening)]


@command.command("set")
@_table_argument
@rule_options
@_sends_orders()
def set_(operator: "Operator", table: str, by: str | None, **rules: Any) -> "list[Result]":
    """Change the rules that are named, from the next round. The others stay as they are.

    \b
    Example:
      blackjack table set roma --max-stake 20000 --also JPY:100:30000
    """
    if not (given := rules_given(rules)):
        raise click.UsageError("Name a rule to change, such as --max-stake.")
    with errors_naming_flags():
        changes = RuleChanges(**given)
    return [operator.set_rules(table, changes, by)]


@command.command()
@_tables_argument
@click.option("--all", "every", is_flag=True, help="Every closed table.")
@archive_option
@_sends_orders(if_none="No table is closed.")
def reopen(
    operator: "Operator", tables: tuple[str, ...], every: bool, archive: str | None, by: str | None
) -> "list[Result]":
    """Open closed tables with the rules that they last had.

    \b
    Examples:
      blackjack table reopen roma
      blackjack table reopen --all --by ops
    """
    names = _chosen(operator.connection, archive, tables, every, ("closed", "closing"))
    return operator.reopen(names, by)


def _chosen(
    connection: Connection,
    archive: str | None,
    tables: tuple[str, ...],
    every: bool,
    statuses: tuple[str, ...],
) -> list[str]:
    """Return the tables that were named or, with --all, those that have one of `statuses`."""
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
@_sends_orders(if_none="No table is open.")
def close(
    operator: "Operator", tables: tuple[str, ...], every: bool, archive: str | None, **closing: Any
) -> "list[Result]":
    """Refuse new bets, let any round with stakes finish, and close.

    \b
    Examples:
      blackjack table close roma milano
      blackjack table close --all --reason maintenance --wait 600
    """
    names = _chosen(operator.connection, archive, tables, every, ("open", "closing", "halted"))
    return operator.close(names, **closing)


@command.command()
@_table_argument
@click.option("--round-id", type=name_type, help="Only this round. Default: the one that is open.")
@_reason_option
@_sends_orders()
def void(operator: "Operator", table: str, **voiding: Any) -> "list[Result]":
    """Call off the open round, and pay every stake back.

    \b
    Example:
      blackjack table void roma --reason "wallet outage" --by ops
    """
    return [operator.void(table, **voiding)]


@command.command()
@_table_argument
@click.option("--player", type=name_type, help="Show this player's money too.")
@_request_options
def show(
    connection: Connection, table: str, player: str | None, timeout: int, as_json: bool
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
def list_(connection: Connection, archive: str | None, as_json: bool) -> None:
    """List every table that was ever opened.

    It needs no running service: it reads the last snapshots, and the events after them.

    \b
    Example:
      blackjack table list --json
    """
    from blackjack.ops.cli.table_output import print_list
    from blackjack.ops.table_list import read_tables

    print_list(read_tables(connection, ProgressBar(), archive), as_json)
