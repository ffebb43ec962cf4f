"""blackjack audit verify"""

import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from blackjack.audit.heads import parse_head, read_heads
from blackjack.audit.verdict import Head
from blackjack.cli.audit.options import record_argument
from blackjack.log.lines import NumberedLine
from blackjack.log.source import EventSource
from blackjack.terminal.verdict import JsonVerdict, TextVerdict

JOBS_MAX = 256


def _heads(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[Head]:
    heads = [parse_head(text) for text in texts]
    if None in heads:
        raise click.BadParameter("a head is TABLE:SEQ:HASH, as verify prints it.")
    return [head for head in heads if head]


@click.command("verify", short_help="Check every chain, command and shuffle.")
@click.option(
    "--head",
    "heads",
    multiple=True,
    metavar="TABLE:SEQ:HASH",
    callback=_heads,
    help="A head kept earlier, which the record must still hold. May be repeated.",
)
@click.option(
    "--heads",
    "heads_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The same for many: the saved output of an earlier verify, as text or JSON.",
)
@click.option("--strict", is_flag=True, help="Fail an extract: each table must be whole.")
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
    heads: list[Head],
    heads_file: Path | None,
    strict: bool,
    follow: bool,
    as_json: bool,
    jobs: int | None,
) -> None:
    """Check every chain, replay every command, and recompute every shuffle.

    FILE is JSON Lines, or '-' for standard input; with none, the events topic is read. The exit
    status is 0 if no fault is found, 1 for a finding, and 2 if the audit could not run,
    or needs a later release.

    \b
    Examples:
      blackjack audit verify events.jsonl > monday.txt
      blackjack audit verify events.jsonl --heads monday.txt
      blackjack audit verify --follow --kafka-bootstrap localhost:9092
    """
    from blackjack.audit.parallel import verify_batches  # Slow to import.
    from blackjack.audit.verify import SummingUp
    from blackjack.common.processes import cores

    heads += read_heads(heads_file) if heads_file else []
    output = JsonVerdict(record, at_once=follow) if as_json else TextVerdict(record)
    summing = SummingUp(output.remark, heads, strict=strict)
    batches = _until_stopped(record) if follow else record.batches()
    verify_batches(batches, summing, heads, jobs or cores(), is_whole=not follow)
    verdict = summing.verdict()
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
