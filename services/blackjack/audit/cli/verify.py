"""blackjack audit verify"""

import signal
import sys
from collections.abc import Iterator

import click

from blackjack.audit.checks import Checks
from blackjack.audit.cli.options import check_options, record_argument
from blackjack.audit.cli.verify_output import JsonVerdict, TextVerdict
from blackjack.record.lines import NumberedLine
from blackjack.record.source import EventSource

JOBS_MAX = 256


@click.command("verify", short_help="Check every chain, command and shuffle.")
@check_options
@click.option("--follow", "-f", is_flag=True, help="Go on as events arrive, until Ctrl-C.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for machines.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, JOBS_MAX),
    help="Processes to share the tables among.  [default: one for each core]",
)
@record_argument
def command(
    record: EventSource,
    checks: Checks,
    follow: bool,
    as_json: bool,
    jobs: int | None,
) -> None:
    """Check every chain, replay every command, and recompute every shuffle.

    FILE is JSON Lines, a folder, an archive, a URL, or '-' for standard input; with none, the
    events topic is read. The exit status is 0 if no fault is found, 1 for a finding, and 2 if the
    audit could not run, or needs a later release.

    \b
    Examples:
      blackjack audit verify events.jsonl > monday.txt
      blackjack audit verify events.jsonl --heads monday.txt
      blackjack audit verify --follow --kafka-bootstrap localhost:9092
    """
    from blackjack.audit.alongside import verify_record  # Slow to import.

    output = JsonVerdict(record, at_once=follow) if as_json else TextVerdict(record)
    source = _until_stopped(record) if follow else record.whole_archive or record.batches()
    verdict = verify_record(source, checks, report=output.remark, jobs=jobs, is_whole=not follow)
    output.conclude(verdict)
    sys.exit(verdict.exit_status)


def _until_stopped(record: EventSource) -> Iterator[list[NumberedLine]]:
    """A signal ends the record between batches, so that the verdict is on whole ones."""
    stops: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    record.progress.enabled = False
    if sys.stderr.isatty():
        click.echo(f"Following {record.name}. Ctrl-C gives the verdict.", err=True)
    for batch in record.batches(follow=True):
        yield batch
        if stops:
            return
