"""blackjack audit export"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TextIO

import click
import orjson

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import (
    allow_gaps_option,
    heads_options,
    output_option,
    period_options,
    record_argument,
)
from blackjack.audit.cli.output import output_to
from blackjack.audit.heads import HeadSearch
from blackjack.audit.verdict import Finding, Head
from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.options import meta_key_type, name_type
from blackjack.common.errors import CannotRun
from blackjack.common.storage import compression_of
from blackjack.common.wording import counted
from blackjack.record.lines import NumberedLine
from blackjack.record.period import Period
from blackjack.record.source import EventSource
from blackjack.record.stored import as_stored

if TYPE_CHECKING:
    from blackjack.record.extract import Selection
    from blackjack.record.repeats import Repeats

FINDINGS_SHOWN_MAX = 5  # `audit verify` lists them all.

_NOT_WRITTEN = "Nothing was written."
_GAPS = " Rounds may be missing from the period. To export those that are there, give --allow-gaps."


@click.command("export", short_help="Copy part of the record, as JSON Lines or CSV.")
@click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="ID",
    help="Export this table only. May be repeated.",
)
@click.option(
    "--player",
    type=name_type,
    metavar="ID",
    help="Export only this player's rounds. In CSV, export only this player's wagers.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"]),
    help="The format to write.  [default: csv if the output's name ends in .csv, else jsonl]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Short for --format csv.")
@click.option(
    "--meta",
    "meta_keys",
    multiple=True,
    type=meta_key_type,
    help="Add a CSV column for this key of the bets' meta field. May be repeated.",
)
@allow_gaps_option
@output_option
@heads_options
@period_options
@record_argument
def command(
    record: EventSource,
    period: Period,
    heads: tuple[Head, ...],
    tables: tuple[str, ...],
    player: str | None,
    form: str | None,
    as_csv: bool,
    meta_keys: tuple[str, ...],
    allow_gaps: bool,
    output: str,
) -> None:
    """Copy part of the record: as JSON Lines for an auditor, or as CSV for a spreadsheet.

    JSON Lines hold every round that was open during the period. The rounds are whole, so they can
    be verified later, and they name every player who bet in them. The events are copied as they
    are, with any faults. With --head or --heads, the export reaches as far as each head, and the
    record must hold them all.

    CSV has a row for each wager that was settled in the period. The record must first pass the
    audit, and must have no gap in the period.

    If one of those checks fails, nothing is written and the exit status is 1. If nothing matches
    your selection, the exit status is 2.

    \b
    Examples:
      blackjack audit export --kafka-bootstrap localhost:9092 -o events.jsonl
      blackjack audit export events.jsonl --player p7 --period 2026-03 -o p7.csv
    """
    from blackjack.record.extract import Selection  # Slow to import.
    from blackjack.record.repeats import Repeats

    if as_csv and form == "jsonl":
        raise click.UsageError("Give --csv or --format jsonl, but not both.")
    as_csv |= form == "csv" or (form is None and _is_named_csv(output))
    if meta_keys and not as_csv:
        raise click.UsageError("--meta adds a column to CSV, so give --csv too.")
    if heads and (as_csv or player):
        raise click.UsageError(
            "--head and --heads can't be used with CSV or with --player, since such an "
            "export can't be checked against a head."
        )
    if not as_csv:
        refuse_given(["allow_gaps"], "on JSON Lines, which mark each gap")
    if not as_csv and period.start is period.end is None:
        refuse_given(["zone"], "on JSON Lines without a period")
    selection, repeats = Selection(frozenset(tables), player, period), Repeats()
    lines = _with_tables(record, None if heads else selection, set(tables))
    with output_to(output, record, is_csv=as_csv) as out:
        if as_csv:
            checks = Checks(needs_whole_period=not allow_gaps, tables=selection.tables)
            written = _write_csv(out, lines, selection, meta_keys, repeats, checks)
        else:
            written = _write_lines(out, lines, selection, heads, repeats)
        if not written:
            whose = f" of the player {player!r}" if player else ""
            when = "" if period.start is period.end is None else " in that period"
            where = " at those tables" if tables else ""
            what = "settled wagers" if as_csv else "events"
            raise CannotRun(f"{record.name} has no {what}{whose}{where}{when}. {_NOT_WRITTEN}")
    if repeats.count:
        _note(f"skipped {counted(repeats.count, 'repeated line')}.")
    for table in sorted(set(tables) - written):
        _note(f"nothing of the table {table!r} was selected.")
    if not as_csv:
        _note("the events were copied, not verified. To check them, run: blackjack audit verify")


def _note(text: str) -> None:
    click.echo(f"Note: {text}", err=True)


def _is_named_csv(output: str) -> bool:
    return (Path(output).stem if compression_of(output) else output).lower().endswith(".csv")


def _with_tables(
    record: EventSource, selection: "Selection | None", unseen: set[str]
) -> Iterator[NumberedLine]:
    """Yield the record's lines. At their end, raise CannotRun if a table is still `unseen`."""
    if unseen and record.whole_archive:
        unseen -= record.whole_archive.entries().keys()
    for number, line in record.lines(selection):
        if unseen:
            with suppress(ValueError):  # Whoever takes the line will refuse it.
                unseen.discard(str(as_stored(line)[0].get("table")))
        yield number, line
    if unseen:
        raise CannotRun(f"{record.name} has no table {min(unseen)!r}. Check its spelling.")


def _write_lines(
    out: TextIO,
    lines: Iterable[NumberedLine],
    selection: "Selection",
    heads: tuple[Head, ...],
    repeats: "Repeats",
) -> set[str]:
    """Return the named tables that were written, or the first table if none was named."""
    from blackjack.record.extract import extract

    written: set[str] = set()
    search = HeadSearch(head for head in heads if selection.has_table(head.table))
    for line in extract(lines, selection, [head[:2] for head in heads], repeats):
        out.write(line.decode() + "\n")
        if len(written) < (len(selection.tables) or 1):
            written.add(orjson.loads(line)["table"])
        if heads:
            search.take(orjson.loads(line), line)
    if findings := search.findings():
        _fail(findings, len(findings))
    return written


def _fail(findings: list[Finding], count: int, advice: str = "") -> NoReturn:
    for finding in findings[:FINDINGS_SHOWN_MAX]:
        click.echo(f"FAULT {finding}", err=True)
    click.echo(
        f"FAIL: the record has {counted(count, 'finding')}. {_NOT_WRITTEN}{advice}", err=True
    )
    sys.exit(1)


def _write_csv(
    out: TextIO,
    lines: Iterable[NumberedLine],
    selection: "Selection",
    meta_keys: tuple[str, ...],
    repeats: "Repeats",
    checks: Checks,
) -> set[str]:
    """Return the tables that have rows. If the record fails, write nothing and exit."""
    from blackjack.reports.spreadsheet import write_csv
    from blackjack.reports.wagers import COLUMNS, verified_rounds, wager_rows

    with verified_rounds(lines, selection, checks, repeats) as (verdict, written, kept):
        if verdict.counts.findings and (written or verdict.findings[0].kind != "empty"):
            _fail(verdict.findings, verdict.counts.findings, _GAPS * bool(verdict.gaps_in_period))
        if written:
            columns = (*COLUMNS, *(f"meta_{key}" for key in meta_keys))
            write_csv(out, columns, wager_rows(kept, selection, meta_keys))
    return written
