"""blackjack audit reconcile"""

import sys
from pathlib import Path

import click

from blackjack.audit.checks import Checks
from blackjack.audit.cli.gaps import gaps_option
from blackjack.audit.cli.options import check_options, period_options, record_argument
from blackjack.common.cli.options import json_option
from blackjack.record.period import Period
from blackjack.record.source import EventSource


@click.command("reconcile", short_help="Hold a wallet's ledger against the wallet's rule.")
@click.argument("ledger", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--decimal-mark",
    type=click.Choice([".", ","]),
    help="The ledger's.  [default: as its amounts show]",
)
@json_option
@check_options
@gaps_option
@period_options
@record_argument
def command(
    record: EventSource,
    period: Period,
    checks: Checks,
    ledger: Path,
    decimal_mark: str | None,
    as_json: bool,
) -> None:
    """List each id that a wallet's ledger lacks, doubles, gets wrong or still holds.

    LEDGER is CSV with the columns id, debit and credit, in major units, or id, debit_minor and
    credit_minor. An id is a command's, and may have several rows. The record is verified in the
    same pass. The exit status is 1 if it fails or has a gap in the period, or if the ledger has a
    fault. It is 2 if an id could not be checked.

    \b
    Example:
      blackjack audit reconcile march.csv events.jsonl --period 2026-03 --time-zone Europe/Rome
    """
    from blackjack.audit.alongside import read_verified  # Slow to import.
    from blackjack.audit.cli.reconcile_output import faults_in, print_json, print_text
    from blackjack.audit.dues import Dues
    from blackjack.audit.heading import heading
    from blackjack.audit.ledger import Ledger
    from blackjack.audit.reconcile import reconcile

    booked, dues = Ledger(ledger, decimal_mark), Dues(period)
    verdict = read_verified(record, dues.take, checks, period)
    items = reconcile(booked, dues, has_gaps=verdict.gaps_in_period > 0)
    counts = (print_json if as_json else print_text)(items, heading(period, verdict))
    sys.exit(1 if faults_in(counts) else verdict.exit_status or (2 if counts["unchecked"] else 0))
