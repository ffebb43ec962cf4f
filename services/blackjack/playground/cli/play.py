"""blackjack play"""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from blackjack.common.cli.options import GAMES, currency_type, name_type
from blackjack.common.cli.settings import kafka_settings, take_connection
from blackjack.common.errors import CannotRun
from blackjack_contracts.fields import Mode

BALANCE_MAX = 10**9  # In whole units. More would not fit the screen.
_OWN_TABLE_ONLY = ("mode", "currency", "record")


@click.command("play")
@click.option(
    "--mode",
    type=GAMES,
    default="single",
    show_default=True,
    help="In single, you play your own hands. In live, you bet on three hands that are "
    "played automatically, by a fixed chart.",
)
@click.option(
    "--currency",
    type=currency_type,
    default="EUR",
    show_default=True,
    help="The currency in which the play money is shown.",
)
@click.option(
    "--balance",
    type=click.IntRange(1, BALANCE_MAX),
    metavar="N",
    help="Your play money at the start, in major units.  [default: 1000 times the minimum stake]",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the events to this new file.  [default: a file in the temporary folder]",
)
@click.option(
    "--plain",
    is_flag=True,
    help="Print and read plain lines, without drawing the screen. This suits a screen reader.",
)
@click.option(
    "--table",
    type=name_type,
    help="Join this table on Kafka, instead of playing at one of your own. Its currency must "
    "be FUN.",
)
@kafka_settings
def command(
    mode: Mode,
    currency: str,
    balance: int | None,
    record: Path | None,
    plain: bool,
    table: str | None,
    **kafka: Any,
) -> None:
    """Play in the terminal, for play money.

    It needs no set-up. With --table, it joins a table on Kafka instead. No wallet pays for your
    bets, so that table must use the play currency, FUN.

    \b
    Examples:
      blackjack play
      blackjack play --mode live
      blackjack play --table practice --kafka-bootstrap localhost:9092
    """
    # These are slow to import.
    from blackjack.common.event_loop import run, run_on_kafka
    from blackjack.playground.play.session import PlayOptions, play_alone, play_on_kafka, summary
    from blackjack.playground.play.terminal import say

    options = PlayOptions(balance, plain)
    if table:
        if misplaced := _flags_given(*_OWN_TABLE_ONLY):
            raise click.UsageError(
                f"{misplaced[0]} is only for a table of your own, so it can't be used with --table."
            )
        source = _flags_given(*kafka)
        connection = take_connection(kafka)
        game = run_on_kafka(connection, play_on_kafka(connection, table, options))
    else:
        if misplaced := _flags_given(*kafka):
            raise click.UsageError(f"{misplaced[0]} needs --table, the table to join.")
        path = _new_record(record)
        source = [str(path.absolute() if str(path).startswith("-") else path)]
        game = run(play_alone(mode, currency, path, options))
        if record is None and not game.rounds and not game.money.in_play:
            path.unlink(missing_ok=True)
    with suppress(OSError):  # The terminal may have hung up.
        say(summary(game, source))


def _flags_given(*names: str) -> list[str]:
    """Return those of the named options that were on the command line, as words to type again."""
    context, words = click.get_current_context(), []
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            value = context.params[name]
            words += ["--" + name.replace("_", "-"), *([] if value is True else [str(value)])]
    return words


def _new_record(path: Path | None) -> Path:
    if path is None:
        descriptor, name = tempfile.mkstemp(prefix="blackjack-", suffix=".jsonl")
        os.close(descriptor)
        return Path(name)
    if path.exists() and (path.stat().st_size or not path.is_file()):
        raise CannotRun(f"{path} already exists. Name a new file for --record.")
    return path
