"""blackjack audit export"""

import click

from blackjack.cli.audit.options import period_options, record_argument
from blackjack.cli.audit.output import output_to
from blackjack.cli.options import meta_key_type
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
@click.option("--output", "-o", default="-", metavar="FILE", help="[default: standard output]")
@period_options
@record_argument
def command(
    record: EventSource,
    period: Period,
    tables: tuple[str, ...],
    player: str | None,
    form: str | None,
    as_csv: bool,
    meta_keys: tuple[str, ...],
    output: str,
) -> None:
    """Copy part of the record: as JSON Lines that still verify, or as CSV for a spreadsheet.

    JSON Lines hold whole rounds, and so name every bettor in them. CSV has a row for each settled
    wager. A round belongs to the period in which it ended.

    \b
    Examples:
      blackjack audit export --kafka-bootstrap localhost:9092 -o events.jsonl
      blackjack audit export events.jsonl --player p7 --period 2026-03 -o p7.csv
    """
    from blackjack.log.extract import Selection, extract  # Slow to import.
    from blackjack.reports.spreadsheet import write_csv
    from blackjack.reports.wagers import COLUMNS, wager_rows

    if as_csv and form == "jsonl":
        raise click.UsageError("Give --csv or --format jsonl, but not both.")
    selection, count = Selection(frozenset(tables), player, period), 0
    with output_to(output, record) as out:
        if as_csv or form == "csv" or (form is None and output.lower().endswith(".csv")):
            if output != "-":
                out.write("\ufeff")  # Without it, Excel does not read UTF-8.
            columns = (*COLUMNS, *(f"meta_{key}" for key in meta_keys))
            count = write_csv(out, columns, wager_rows(record.lines(), selection, meta_keys))
        else:
            for line in extract(record.lines(), selection):
                out.write(line.decode() + "\n")
                count += 1
    if not count:
        click.echo(f"Note: nothing in {record.name} was selected.", err=True)
