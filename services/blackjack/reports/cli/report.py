"""blackjack audit report"""

import json
import re
import sys
from contextlib import nullcontext, suppress
from dataclasses import replace
from decimal import Decimal
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import (
    check_options,
    gaps_option,
    html_option,
    period_options,
    record_argument,
)
from blackjack.audit.cli.output import output_to
from blackjack.common.amounts import decimals_of
from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.options import json_option, meta_key_type
from blackjack.record.period import Period
from blackjack.record.source import EventSource

if TYPE_CHECKING:
    from blackjack.reports.returns.gather import Report

LIMIT_DEFAULT = 1000
LIMIT_MAX = 1_000_000  # Each entry waits in memory, at about 1 KB.
FINDINGS_SHOWN_MAX = 5

# This is an amount as the report writes it. A comma may only group thousands, so 12,50 is refused.
_AMOUNT = r"(?:[0-9]{1,16}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})(?:\.[0-9]{1,4})?"

Thresholds = dict[str | None, Decimal]  # The key None is for every other currency.


class _KeepOldFile(Exception):
    """Raised to abandon the CSV. The page is still written, since it says that the audit failed."""


def _thresholds(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Thresholds:
    thresholds: Thresholds = {}
    for text in texts:
        found = re.fullmatch(rf"({_AMOUNT}) ?([A-Z][A-Z0-9]{{2,7}})?", text.upper())
        if not found or not (amount := Decimal(found[1].replace(",", ""))):
            raise click.BadParameter(f"{text!r} is not an amount above 0, like 500 or 1,500.00EUR.")
        if thresholds.setdefault(found[2], amount) != amount:
            raise click.BadParameter(f"there are two amounts for {found[2] or 'all currencies'}.")
    return thresholds


def _in_minor_units(thresholds: Thresholds, currency: str) -> int | None:
    amount = thresholds.get(currency, thresholds.get(None))
    return None if amount is None else ceil(amount.scaleb(decimals_of(currency)))


@click.command("report")
@click.option(
    "--table", "tables", multiple=True, help="Report on this table only. May be repeated."
)
@click.option(
    "--large-win",
    "thresholds",
    multiple=True,
    metavar="AMOUNT",
    callback=_thresholds,
    help="List each net win of at least this amount, in major units. Write 500 for every "
    "currency, or 500EUR for one. May be repeated.  [default: the ten largest]",
)
@click.option(
    "--limit",
    type=click.IntRange(1, LIMIT_MAX),
    default=LIMIT_DEFAULT,
    show_default=True,
    help="Show at most this many entries in each list. Counts and sums still cover them all.",
)
@click.option(
    "--by-meta",
    "meta_keys",
    multiple=True,
    type=meta_key_type,
    help="Break down the return to player and the CSV by this key of the bets' meta "
    "field, such as brand. May be repeated.",
)
@json_option
@click.option(
    "--csv",
    "as_csv",
    is_flag=True,
    help="Print CSV by day, table and player, with the gross gaming revenue and the "
    "money in open rounds.",
)
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="Write the CSV to this file, for a spreadsheet. A name that ends in .csv implies --csv.",
)
@html_option
@check_options
@gaps_option
@period_options
@record_argument
def command(
    record: EventSource,
    period: Period,
    checks: Checks,
    tables: tuple[str, ...],
    thresholds: Thresholds,
    limit: int,
    meta_keys: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    output: str | None,
    html: str | None,
) -> None:
    """Report on a period: return to player, revenue, voids, rule changes, halts and open rounds.

    FILE is the record: see 'blackjack audit --help'. With no FILE, the command reads the events
    topic on Kafka. The record is verified too.

    The exit status is 1 if the record fails the audit or has a gap in the period. It is also 1 if a
    result is further from theory than luck can explain.

    \b
    Examples:
      blackjack audit report events.jsonl
      blackjack audit report --period 2026-03 --time-zone Europe/Rome --html march.html
      blackjack audit report events.jsonl --period 2026-03 --csv -o revenue.csv
    """
    from blackjack.reports.cli.report_output import print_report, print_standing_aside
    from blackjack.reports.returns.gather import Report  # Slow to import.

    csv = _csv_target(as_csv, output)
    _check_outputs(csv, html, as_json)
    gathering = Report(
        period,
        limit,
        tables=tables,
        large_win=lambda code: _in_minor_units(thresholds, code),
        meta_keys=meta_keys,
    )
    # The files are opened first, since the record may take hours to read.
    with (
        output_to(html, record) if html else nullcontext() as page,
        suppress(_KeepOldFile),
        output_to(csv, record, is_csv=True) if csv else nullcontext() as sheet,
    ):
        report = _read(record, period, replace(checks, tables=frozenset(tables)), gathering)
        result = report["verification"]["result"]
        if page:
            from blackjack.reports.returns.page import report_page

            page.write(report_page(report, period))
        if sheet and result == "fail" and csv != "-":
            click.echo(f"Note: {csv} was not written, since the record fails the audit.", err=True)
            raise _KeepOldFile
        if sheet:
            gathering.revenue.write_csv(sheet, result)
    played = {account["currency"] for account in report["currencies"]}
    for code in sorted(filter(None, thresholds.keys() - played)):
        click.echo(f"Note: --large-win names {code}, in which nothing was staked.", err=True)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    if html or csv:
        print_standing_aside(report)
    elif not as_json:
        print_report(report, period)
    sys.exit(1 if result == "fail" or report["alarms"] else 0)


def _csv_target(as_csv: bool, output: str | None) -> str | None:
    if output is None:
        return "-" if as_csv else None
    if not (output and (as_csv or output.lower().endswith(".csv"))):
        raise click.UsageError("-o names a file for the CSV, so give --csv too.")
    return output


def _check_outputs(csv: str | None, html: str | None, as_json: bool) -> None:
    printed = {"--json": as_json, "--csv": csv == "-", "--html": html == "-"}
    if len(flags := [flag for flag, is_given in printed.items() if is_given]) > 1:
        raise click.UsageError(f"{flags[0]} and {flags[1]} can't both write to standard output.")
    if csv and html and Path(csv).resolve() == Path(html).resolve():
        raise click.UsageError("-o and --html name the same file.")
    if csv and not (html or as_json):
        refuse_given(["thresholds", "limit"], "on the CSV, which has every row")


def _read(
    record: EventSource, period: Period, checks: Checks, gathering: "Report"
) -> dict[str, Any]:
    from blackjack.audit.heading import heading, lacking
    from blackjack.audit.reading import read_verified
    from blackjack.reports.returns.gather import alarms_in

    verdict = read_verified(record, gathering.take, checks, period)
    if unseen := gathering.tables_unseen:
        raise lacking(f"table {min(unseen)}", verdict)
    report, body = heading(period, verdict), gathering.finish()
    report["verification"] |= {
        "first_findings": [str(finding) for finding in verdict.findings[:FINDINGS_SHOWN_MAX]],
        "heads": [head._asdict() for head in verdict.heads],
    }
    return report | {"record": record.name, "alarms": alarms_in(body)} | body
