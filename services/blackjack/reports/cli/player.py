"""blackjack audit player"""

import sys

import click

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import check_options, gaps_option, period_options, record_argument
from blackjack.common.cli.options import json_option
from blackjack.record.period import Period
from blackjack.record.source import EventSource


@click.command("player")
@click.option("--player", required=True, help="The player's id, as the events have it.")
@json_option
@check_options
@gaps_option
@period_options
@record_argument
def command(
    record: EventSource, period: Period, checks: Checks, player: str, as_json: bool
) -> None:
    """Print one player's statement, with each round's cards, decisions and money.

    The statement marks the decisions that were made automatically, and shows the player's refused
    and late commands. It names no other player.

    FILE is the record: see 'blackjack audit --help'. With no FILE, the command reads the events
    topic on Kafka. The record is verified too.

    The exit status is 1 if the record fails the audit, or has a gap in the period. It is 2 if the
    player is not in the record.

    \b
    Example:
      blackjack audit player events.jsonl --player p7 --period 2026-03 --time-zone Europe/Rome
    """
    from blackjack.audit.heading import heading, lacking  # Slow to import.
    from blackjack.audit.reading import read_verified
    from blackjack.reports.cli.player_output import print_json, print_statement
    from blackjack.reports.statement import Statement

    statement = Statement(player, period)
    verdict = read_verified(record, statement.take, checks, period)
    summary = heading(period, verdict) | statement.finish()
    if not summary["is_in_record"]:
        raise lacking(f"player {player}", verdict)
    if as_json:
        print_json(summary, statement.rounds(), statement.unknown_rounds())
    else:
        print_statement(summary, statement.rounds(), statement.unknown_rounds(), period)
    sys.exit(verdict.exit_status)
