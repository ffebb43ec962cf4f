"""blackjack audit export"""

import click
import orjson

from blackjack.audit.verdict import Head
from blackjack.cli.audit.options import (
    heads_options,
    output_option,
    period_options,
    record_argument,
)
from blackjack.cli.audit.output import output_to
from blackjack.cli.options import meta_key_type
from blackjack.common.wording import counted
from blackjack.log.period import Period
from blackjack.log.source import EventSource


@click.command("export", short_help="Copy part of the record, as JSON Lines or CSV.")
@click.option("--table", "tables", multiple=True, metavar="ID", help="May be repeated.")
@click.option("--player", metavar="ID", help="Only this player's rounds, or in CSV their wagers.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"]),
    help="[default: csv if the output's name ends in .csv, else jsonl]",
)
@click.option("--csv", "as_csv", is_flag=True, help="Short for --format csv.")
@click.option(
    "--meta",
    "meta_keys",
    multiple=True,
    type=meta_key_type,
    help="A CSV column. May be repeated.",
)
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
    output: str,
) -> None:
    """Copy part of the record: as JSON Lines that still verify, or as CSV for a spreadsheet.

    JSON Lines hold whole rounds, and so name every bettor in them: each that was open in the
    period, and with --heads all from there to each head. CSV has a row for each wager that was
    settled in the period.

    \b
    Examples:
      blackjack audit export --kafka-bootstrap localhost:9092 -o events.jsonl
      blackjack audit export events.jsonl --player p7 --period 2026-03 -o p7.csv
    """
    from blackjack.log.extract import Selection, extract  # Slow to import.
    from blackjack.log.repeats import Repeats
    from blackjack.reports.spreadsheet import write_csv
    from blackjack.reports.wagers import COLUMNS, wager_rows

    if as_csv and form == "jsonl":
        raise click.UsageError("Give --csv or --format jsonl, but not both.")
    as_csv |= form == "csv" or (form is None and output.lower().endswith(".csv"))
    if meta_keys and not as_csv:
        raise click.UsageError("--meta adds a column to CSV, so give --csv too.")
    if heads and (as_csv or player):
        raise click.UsageError("A head can't vouch for CSV, or for one player's rounds.")
    selection, repeats, count = Selection(frozenset(tables), player, period), Repeats(), 0
    lines, unseen = record.lines(None if heads else selection), set(tables)

    def noted(row: list[object]) -> list[object]:
        unseen.discard(str(row[COLUMNS.index("table")]))
        return row

    with output_to(output, record, is_csv=as_csv) as out:
        if as_csv:
            columns = (*COLUMNS, *(f"meta_{key}" for key in meta_keys))
            rows = wager_rows(lines, selection, meta_keys, repeats)
            count = write_csv(out, columns, map(noted, rows))
        else:
            for line in extract(lines, selection, [head[:2] for head in heads], repeats):
                out.write(line.decode() + "\n")
                count += 1
                if unseen:
                    unseen.discard(orjson.loads(line)["table"])
    if repeats.count:
        click.echo(f"Note: skipped {counted(repeats.count, 'repeated line')}.", err=True)
    if not count:
        click.echo(f"Note: nothing in {record.name} was selected.", err=True)
    for table in sorted(unseen) if count else ():
        click.echo(f"Note: nothing of the table {table!r} was selected.", err=True)
