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
    Decorator,
    currency_type,
    json_option,
    name_type,
    reason_type,
    together,
)
from blackjack.common.cli.settings import archive_option, kafka_options
from blackjack.ops.cli.rule_flags import (
    changes_given,
    errors_naming_flags,
    refuse_other_games,
    rule_options,
    rules_given,
    unset_option,
)
from blackjack.record.progress import ProgressBar
from blackjack_contracts import Connection, OpenTable, RuleChoices, SetRules
from blackjack_contracts.fields import Mode

if TYPE_CHECKING:
    from blackjack.ops.all_tables import AllTables
    from blackjack.ops.tables import Result

_table_argument = click.argument("table", type=name_type)
_tables_argument = click.argument("tables", type=name_type, nargs=-1, metavar="[TABLE]...")
_reason_option = click.option(
    "--reason", type=reason_type, help="Your reason. It is stored in the table's events."
)
_request_options = together(
    click.option(
        "--timeout",
        type=click.IntRange(1, 86_400),
        default=30,
        show_default=True,
        metavar="SECONDS",
        help="How long to wait for the server's answer.",
    ),
    json_option,
    kafka_options,
)
_by_option = click.option(
    "--by",
    type=name_type,
    metavar="NAME",
    help="The name of whoever gave the order. It is stored in the table's events.",
)


def _sends_orders(
    if_none: str = "", if_left: str = ""
) -> Callable[[Callable[..., "list[Result]"]], Callback]:
    """Give a command an operator, and print the results that it returns, or else `if_none`.

    `if_left` explains the tables that --all has left alone.
    """

    def decorate(send: Callable[..., "list[Result]"]) -> Callback:
        @_by_option
        @_request_options
        @functools.wraps(send)
        def run(connection: Connection, timeout: int, as_json: bool, **flags: Any) -> None:
            from blackjack.ops.all_tables import AllTables
            from blackjack.ops.cli.table_output import report

            results = send(AllTables(connection, timeout), **flags)
            status = report(results, as_json, every=flags.get("every", False))
            if not results and not as_json:
                click.echo(if_none)
            if any(result.outcome == "left" for result in results) and not as_json:
                click.echo(if_left, err=True)
            sys.exit(status)

        return run

    return decorate


def _wait_option(meaning: str) -> Decorator:
    help_ = f"{meaning} The exit status is 1 if the time runs out first."
    return click.option("--wait", type=click.IntRange(1, 86_400), metavar="SECONDS", help=help_)


def _check_choice(tables: object, every: bool, *only_with_all: str) -> None:
    if every == bool(tables):
        raise click.UsageError("Name the tables, or give --all, but not both.")
    if not every:
        refuse_given(["archive", *only_with_all], "without --all")


@click.group("table")
def command() -> None:
    """Open, change, close and inspect the tables on Kafka.

    All of these commands but 'list' need a running 'blackjack serve'. The exit status is 0 if the
    command was carried out, 1 if the server refused it, and 2 if no answer came.

    \b
    Examples:
      blackjack table open roma --mode live --currency EUR
      blackjack table close --all --reason maintenance
    """


@command.command("open")
@_table_argument
@click.option(
    "--mode",
    type=GAMES,
    required=True,
    help="The game. In live, many players bet on three shared hands. In single, one player "
    "plays their own hands. It can't be changed later.",
)
@click.option(
    "--currency",
    type=currency_type,
    required=True,
    help="The table's currency, such as EUR. It can't be changed later.",
)
@rule_options
@_sends_orders()
def open_(
    operator: "AllTables", table: str, mode: Mode, currency: str, by: str | None, **rules: Any
) -> "list[Result]":
    """Open a table, reopen a closed one, or resume a halted one.

    A new table takes the defaults below. A closed or halted table keeps every rule that you do not
    give. To remove a rule, use 'blackjack table set --unset'.

    Stakes are in minor units, such as cents: 50000 is 500.00 EUR.

    \b
    Example:
      blackjack table open roma --mode live --currency EUR --max-stake 50000
    """
    from blackjack_contracts.client.table import new_id

    with errors_naming_flags():
        choices = RuleChoices(**given) if (given := rules_given(rules)) else None
        opening = OpenTable(
            id=new_id(), table=table, mode=mode, currency=currency, rules=choices, by=by
        )
    return [operator.open(opening)]


@command.command("set")
@click.argument("table", type=name_type, required=False)
@click.option(
    "--all",
    "every",
    is_flag=True,
    help="Change every open table that does not have these rules yet.",
)
@click.option("--mode", type=GAMES, help="With --all, change only the tables of this game.")
@rule_options
@unset_option
@archive_option
@_sends_orders(
    if_none="No table was ever opened, or none of that game.",
    if_left="A closed table keeps its old rules. If you open one again, name the new rules in\n"
    "'blackjack table open'.",
)
def set_(
    operator: "AllTables",
    table: str | None,
    every: bool,
    mode: Mode | None,
    archive: str | None,
    unset: tuple[str, ...],
    by: str | None,
    **rules: Any,
) -> "list[Result]":
    """Change some of a table's rules, from its next round.

    The rules that you do not give stay as they are. The defaults below apply only to a new table.

    Only an open table can be changed. With --all, the command lists the closed and halted tables
    that it left unchanged, and it is safe to run again.

    \b
    Examples:
      blackjack table set roma --max-stake 20000 --also JPY:100:30000
      blackjack table set solo-7 --unset min_round_ms
      blackjack table set --all --mode single --on-silence chart
    """
    from blackjack_contracts.client.table import new_id

    _check_choice(table, every, "mode")
    changes = changes_given(rules, unset)
    if table:
        return [operator.set_rules(SetRules(id=new_id(), table=table, by=by, **changes))]
    refuse_other_games(rules, mode)
    return operator.set_all(archive, mode, by, **changes)


@command.command()
@_tables_argument
@click.option("--all", "every", is_flag=True, help="Reopen the tables that 'close --all' closed.")
@archive_option
@_wait_option("With --all, wait this long for tables that are still finishing a round.")
@_sends_orders(
    if_none="No table is closed.",
    if_left="A table is left closed if it was closed by name, or by release 0.2.0.\n"
    "To open one, run 'blackjack table reopen TABLE'.",
)
def reopen(
    operator: "AllTables",
    tables: tuple[str, ...],
    every: bool,
    archive: str | None,
    wait: int | None,
    by: str | None,
) -> "list[Result]":
    """Open closed tables with the rules that they last had.

    Use --all at the end of maintenance, to undo 'close --all'. It is safe to run again. A table
    that was closed by name, before or after 'close --all', is listed and stays closed. So the table
    of an excluded player is not reopened by accident.

    \b
    Examples:
      blackjack table reopen roma
      blackjack table reopen --all --wait 600 --by ops
    """
    _check_choice(tables, every, "wait")
    if every:
        return operator.reopen_all(archive, by, wait)
    return operator.reopen(list(dict.fromkeys(tables)), by)


@command.command()
@_tables_argument
@click.option(
    "--all",
    "every",
    is_flag=True,
    help="Close every table, as for maintenance. 'reopen --all' undoes this.",
)
@archive_option
@_wait_option("Wait this long for rounds in play to end.")
@_reason_option
@_sends_orders(if_none="No table is open.")
def close(
    operator: "AllTables", tables: tuple[str, ...], every: bool, archive: str | None, **closing: Any
) -> "list[Result]":
    """Close tables, after any round with stakes has finished.

    A closing table refuses new bets at once.

    If you close a table by name, 'reopen --all' will leave it closed. That holds even if the table
    was already closed when you named it.

    \b
    Examples:
      blackjack table close roma milano
      blackjack table close --all --reason maintenance --wait 600
    """
    _check_choice(tables, every)
    if every:
        return operator.close_all(archive, **closing)
    return operator.close(list(dict.fromkeys(tables)), **closing)


@command.command()
@_table_argument
@click.option(
    "--round-id",
    type=name_type,
    help="Void the round only if it has this id.  [default: whichever round is open]",
)
@_reason_option
@_sends_orders()
def void(operator: "AllTables", table: str, **voiding: Any) -> "list[Result]":
    """Call off the open round, and pay every stake back.

    \b
    Example:
      blackjack table void roma --reason "wallet outage" --by ops
    """
    return [operator.void(table, **voiding)]


@command.command()
@_table_argument
@click.option("--player", type=name_type, help="Show this player's stakes too.")
@_request_options
def show(
    connection: Connection, table: str, player: str | None, timeout: int, as_json: bool
) -> None:
    """Show a table's status, rules and cards, and what it waits for.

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

    It needs no running server: it reads the last snapshots, and the events after them.

    \b
    Example:
      blackjack table list --json
    """
    from blackjack.ops.cli.table_output import print_list
    from blackjack.ops.table_list import read_tables

    print_list(read_tables(connection, ProgressBar(), archive), as_json)
