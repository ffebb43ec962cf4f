"""blackjack table

Each command imports its work when it runs, since the client is slow to import.
"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blackjack.cli.options import (
    GAMES,
    by_option,
    currency_type,
    json_option,
    name_type,
    reason_option,
    timeout_option,
)
from blackjack.cli.settings import kafka_options
from blackjack.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack_contracts.commands import OpenTable
    from blackjack_contracts.connection import Connection
    from blackjack_contracts.fields import Mode

_table_argument = click.argument("table", type=name_type)


@click.group("table")
def command() -> None:
    """Open, close and inspect the tables on Kafka.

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
@click.option("--decks", type=int, help="4 to 8. Default 6.")
@click.option("--min-stake", type=int, help="For each hand, in minor units. Default 100.")
@click.option("--max-stake", type=int, help="For each hand, in minor units. Default 500000.")
@click.option("--decision-ms", type=int, help="Time to decide. Default 10000 live, 300000 single.")
@click.option("--bet-ms", type=int, help="Live: time to bet. Default 15000.")
@click.option("--max-players", type=int, help="Live: bettors in a round. Default 5000.")
@click.option("--surrender-margin", type=int, help="Live: in basis points. Default 200.")
@click.option(
    "--surrender-prices",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Live: a whole price list, as CSV or JSON.",
)
@by_option
@timeout_option
@json_option
@kafka_options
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

    A rule that is left out takes its default, also when a table reopens.

    \b
    Example:
      blackjack table open roma --mode live --currency EUR --max-stake 50000
    """
    from blackjack.admin.tables import Operator
    from blackjack.terminal.tables import report

    asked = _opening(table, mode, currency, by, rules)
    sys.exit(report([Operator(connection, timeout).open(asked)], as_json))


def _opening(
    table: str, mode: "Mode", currency: str, by: str | None, flags: dict[str, Any]
) -> "OpenTable":
    from pydantic import ValidationError

    from blackjack.admin.price_list import read_price_list
    from blackjack_contracts import OpenTable, RuleChoices
    from blackjack_contracts.client.sending import new_id

    rules = {name: value for name, value in flags.items() if value is not None}
    if path := rules.get("surrender_prices"):
        rules["surrender_prices"] = read_price_list(path)
    try:
        # Without any, a halted round resumes under the rules that it has.
        choices = RuleChoices(**rules) if rules else None
        return OpenTable(
            id=new_id(), table=table, mode=mode, currency=currency, rules=choices, by=by
        )
    except ValidationError as error:
        fault = error.errors()[0]
        text = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        for name in flags:
            text = text.replace("rules.", "").replace(name, "--" + name.replace("_", "-"))
        raise click.UsageError(text + ".") from None


@command.command()
@click.argument("tables", type=name_type, nargs=-1, metavar="[TABLE]...")
@click.option("--all", "every", is_flag=True, help="Every table. It reads the record, like list.")
@click.option(
    "--wait",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="Wait this long for rounds in play to end. If one has not, the exit status is 1.",
)
@reason_option
@by_option
@timeout_option
@json_option
@kafka_options
def close(
    connection: "Connection",
    tables: tuple[str, ...],
    every: bool,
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
    from blackjack.admin.table_list import read_tables
    from blackjack.admin.tables import Operator
    from blackjack.terminal.tables import report

    if every == bool(tables):
        raise click.UsageError("Name the tables to close, or give --all, but not both.")
    if every:
        views = read_tables(connection, ProgressBar())
        tables = tuple(name for name, view in views.items() if view.status != "closed")
    results = Operator(connection, timeout).close(list(dict.fromkeys(tables)), **closing)
    if not results and not as_json:
        click.echo("No table is open.")
    sys.exit(report(results, as_json))


@command.command()
@_table_argument
@click.option("--round-id", type=name_type, help="Only this round. Default: the one that is open.")
@reason_option
@by_option
@timeout_option
@json_option
@kafka_options
def void(connection: "Connection", table: str, timeout: int, as_json: bool, **voiding: Any) -> None:
    """Call off the open round, and pay every stake back.

    \b
    Example:
      blackjack table void roma --reason "wallet outage" --by ops
    """
    from blackjack.admin.tables import Operator
    from blackjack.terminal.tables import report

    sys.exit(report([Operator(connection, timeout).void(table, **voiding)], as_json))


@command.command()
@_table_argument
@click.option("--player", type=name_type, help="Show this player's money too.")
@timeout_option
@json_option
@kafka_options
def show(
    connection: "Connection", table: str, player: str | None, timeout: int, as_json: bool
) -> None:
    """Show a table's status, rules, cards and open window.

    \b
    Example:
      blackjack table show roma --player p7
    """
    from blackjack.admin.tables import Operator, Result
    from blackjack.terminal.tables import print_table, report

    shown = Operator(connection, timeout).show(table, player)
    if isinstance(shown, Result):
        sys.exit(report([shown], as_json))
    print_table(shown, as_json)


@command.command("list")
@json_option
@kafka_options
def list_(connection: "Connection", as_json: bool) -> None:
    """List every table that was ever opened.

    It needs no running service, but reads the whole events topic: its time grows with the record.

    \b
    Example:
      blackjack table list --json
    """
    from blackjack.admin.table_list import read_tables
    from blackjack.terminal.tables import print_list

    print_list(read_tables(connection, ProgressBar()), as_json)
