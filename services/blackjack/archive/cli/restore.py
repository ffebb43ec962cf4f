"""blackjack archive restore"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blackjack.common.cli.settings import kafka_options
from blackjack.common.signals import end_at_any_stop
from blackjack.common.wording import counted
from blackjack.record.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack.archive.restore.record import Reading
    from blackjack.archive.restore.run import Outcome
    from blackjack.record.lines import NumberedLine
    from blackjack_contracts.connection import Connection


@click.command("restore", short_help="Fill fresh topics from an archive or any record.")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--nothing-lost",
    is_flag=True,
    help="The service stopped cleanly, and the record has its last event: open rounds play on.",
)
@kafka_options
def command(connection: "Connection", sources: tuple[str, ...], nothing_lost: bool) -> None:
    """Fill fresh topics from an archive or any record, ready to serve.

    The topics may have any number of partitions. Repeats are skipped, and an unfinished command is
    cut. Open rounds are voided before any play, since lost events may have shown their seeds.
    After a crash, run it again.

    \b
    Examples:
      blackjack archive restore s3://casino/events
      blackjack archive restore archive/ --nothing-lost --topic-prefix bigger
    """
    end_at_any_stop()
    from blackjack.archive.restore.run import restore_topics

    with _readable_twice(sources, connection) as read:
        outcome = restore_topics(connection, read, nothing_lost=nothing_lost)
    for line in _sentences(outcome, connection.topics.events, nothing_lost):
        click.echo(line)


@contextmanager
def _readable_twice(sources: tuple[str, ...], connection: "Connection") -> Iterator["Reading"]:
    """The record is checked whole before any of it is written, so a pipe is saved first."""
    from blackjack.record.source import EventSource

    def read(*names: str) -> Iterator["NumberedLine"]:
        with EventSource(names, connection, ProgressBar()) as record:
            yield from record.lines()

    if not any(name == "-" or Path(name).is_fifo() for name in sources):
        yield partial(read, *sources)
        return
    with tempfile.TemporaryFile() as saved:  # It has no name, so no way of ending leaves it behind.

        def read_saved() -> Iterator["NumberedLine"]:
            saved.seek(0)
            return enumerate((line.removesuffix(b"\n") for line in saved), 1)

        saved.writelines(line + b"\n" for _, line in read(*sources))
        yield read_saved


def _sentences(outcome: "Outcome", topic: str, nothing_lost: bool) -> Iterator[str]:
    left_out = outcome.left_out
    yield (
        f"Restored {counted(outcome.events, 'event')} of {counted(outcome.tables, 'table')} "
        f"to {counted(outcome.partitions, 'partition')} of {topic}."
    )
    if outcome.were_there:
        yield f"An earlier run had written {outcome.were_there:,} of them."
    if left_out.repeats:
        yield f"Skipped {counted(left_out.repeats, 'repeat')}."
    if left_out.torn_line:
        yield f"Cut the last line, {left_out.torn_line:,}, which is only the start of an event."
    for events, _ in left_out.unfinished:
        first = events[0]
        yield (
            f"Cut the unfinished command {first['cause']!r} at the table {first['table']!r}: "
            f"{counted(len(events), 'event')} from seq {first['seq']}."
        )
    if nothing_lost:
        yield "Open rounds will play on."
    else:
        yield f"The service will void {counted(outcome.voids, 'open round')} before any play."
    yield "Next: start the service, and rewind the wallets. See docs/runbook.md."
