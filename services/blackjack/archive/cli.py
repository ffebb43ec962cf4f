"""blackjack archive"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import kafka_options, setting
from blackjack.common.signals import end_at_any_stop
from blackjack.common.wording import counted
from blackjack.record.follower.options import FollowerSetup, follower_options, jobs_option
from blackjack.record.period import span_named
from blackjack.record.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack.archive.restore.record import Reading
    from blackjack.archive.restore.run import Outcome
    from blackjack.record.archive.reader import Archive
    from blackjack.record.lines import NumberedLine
    from blackjack_contracts.connection import Connection

FLUSH_SECONDS = 30  # A lost cluster loses this much play. Smaller segments compress less.


class _InOrder(click.Group):
    """Help lists the commands as they are defined here, and not by name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("archive", cls=_InOrder)
def command() -> None:
    """Keep the events cheaply in a folder or an S3 bucket, and restore from there.

    \b
    Examples:
      blackjack archive write --to s3://casino/events --follow
      blackjack audit verify s3://casino/events
    """


@command.command(cls=LoggedCommand, short_help="Add what is new to an archive.")
@click.argument("record", required=False)
@click.option("--to", "url", required=True, metavar="ARCHIVE", help="A folder or an s3:// URL.")
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Keep running, and store new events as they arrive, until SIGTERM.",
)
@setting(
    "--flush-seconds",
    type=click.IntRange(1, 86_400),
    default=FLUSH_SECONDS,
    help="With --follow, the longest that the writer holds an event before it stores it.",
)
@jobs_option
@follower_options()
def write(
    setup: FollowerSetup, record: str | None, url: str, follow: bool, flush_seconds: int, jobs: int
) -> None:
    """Add what is new in RECORD to an archive.

    RECORD is a file of events or another archive. Without it, the events are read from Kafka.

    \b
    Examples:
      blackjack archive write events.jsonl --to archive/
      blackjack archive write s3://casino/events --to copy/
      blackjack archive write --to s3://casino/events --follow
      blackjack archive write --to s3://casino/events --follow --jobs 4
    """
    if not follow:
        refuse_given(["flush_seconds"], "without --follow")
    from blackjack.archive.writer import ArchiveWriter
    from blackjack.common.storage import shown  # Slow to import.
    from blackjack.record.follower.service import run_follower

    writer = ArchiveWriter(url, flush_seconds if follow else None, _original(record, setup, url))
    run_follower("archive", writer, setup, record, follow=follow, jobs=jobs)
    held = writer.archive.manifest.events
    if writer.is_new:  # Perhaps --to was mistyped.
        click.echo(f"There was no archive at {shown(url)}, so a new one was begun.")
    click.echo(f"Added {writer.added:,} events to {shown(url)}, which now holds {held:,}.")


def _original(record: str | None, setup: FollowerSetup, url: str) -> "Archive | None":
    """The archive that is being copied, if the events come from one.

    A mistyped RECORD or --archive fails here, before anything is made at --to.
    """
    from blackjack.common.errors import CannotRun
    from blackjack.common.storage import failing_as, is_one_file, shown
    from blackjack.record.archive.location import Location
    from blackjack.record.archive.reader import Archive, is_archive

    earlier = Archive(setup.archive) if setup.archive and setup.archive != url else None
    if record is None:
        return None  # The topic gives the bookmarks.
    if not record:
        raise CannotRun("The record's name is empty. Is it in a variable that is not set?")
    if is_one_file(record):
        return earlier
    if not is_archive(record):
        with failing_as(f"Can't read the record {shown(record)}"):
            Location(record).call("info", "")
        return earlier
    if Location(record).root == Location(url).root:
        raise CannotRun(f"{shown(record)} would be copied onto itself. Choose another --to.")
    return Archive(record)


@command.command(short_help="Fill fresh topics from an archive or any record.")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--nothing-lost",
    is_flag=True,
    help="Let open rounds play on instead of voiding them. Use it only if the server stopped "
    "cleanly, and SOURCE has its last event.",
)
@kafka_options
def restore(connection: "Connection", sources: tuple[str, ...], nothing_lost: bool) -> None:
    """Fill fresh topics from an archive or any record, ready to serve.

    The topics may have any number of partitions. Repeated events are skipped, and a command whose
    last events are missing is left out. Open rounds are voided before any play, since lost events
    may have shown their seeds. If the restore is interrupted, run it again.

    \b
    Examples:
      blackjack archive restore s3://casino/events
      blackjack archive restore archive/ --nothing-lost --topic-prefix bigger
    """
    end_at_any_stop()
    from blackjack.archive.restore.run import restore_topics

    with _readable_twice(sources, connection) as read:
        outcome = restore_topics(connection, read, nothing_lost=nothing_lost)
    for line in _summary(outcome, connection.topics.events, nothing_lost):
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
    with tempfile.TemporaryFile() as saved:  # It has no name, so even a crash removes it.

        def read_saved() -> Iterator["NumberedLine"]:
            saved.seek(0)
            return enumerate((line.removesuffix(b"\n") for line in saved), 1)

        saved.writelines(line + b"\n" for _, line in read(*sources))
        yield read_saved


def _summary(outcome: "Outcome", topic: str, nothing_lost: bool) -> Iterator[str]:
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
        yield f"The server will void {counted(outcome.voids, 'open round')} before any play."
    yield (
        "Next: verify the new topics with 'blackjack audit verify', and then start the server. "
        "docs/recovery.md has the steps after that."
    )


def _start_of(_: click.Context, __: click.Parameter, text: str) -> int:
    return span_named(text)[0]


@command.command(short_help="Delete from Kafka the older events that an archive holds.")
@click.option(
    "--to",
    "url",
    required=True,
    metavar="ARCHIVE",
    help="The archive that holds the events to delete.",
)
@click.option(
    "--before",
    required=True,
    metavar="DATE",
    callback=_start_of,
    help="Delete only events from before this month, day or time. It is UTC unless you give an "
    "offset.",
)
@click.option("--dry-run", is_flag=True, help="Compare and count, but delete nothing.")
@kafka_options
def trim(connection: "Connection", url: str, before: int, dry_run: bool) -> None:
    """Delete from Kafka the older events that the archive is shown to hold.

    Each event is compared with the archive first. Events after a partition's last snapshot stay,
    so the server needs no archive to start. You can trim while the server runs.

    \b
    Example:
      blackjack archive trim --to s3://casino/events --before 2026-03-01 --dry-run
    """
    end_at_any_stop()
    from blackjack.archive.trim import trim as trim_topic
    from blackjack.common.event_loop import run_on_kafka
    from blackjack.record.archive.reader import Archive

    archive, progress = Archive(url), ProgressBar()
    try:
        cuts = run_on_kafka(
            connection, trim_topic(connection, archive, before, progress, dry_run=dry_run)
        )
    finally:
        progress.hide()
    for cut in cuts:
        if cut.events or cut.held_back:
            went = f"{counted(cut.events, 'event')}, before offset {cut.offset:,}."
            rest = (
                f" Some events from before that date stay: {cut.held_back}."
                if cut.held_back
                else ""
            )
            click.echo(
                f"Partition {cut.partition.partition}: {went if cut.events else 'none.'}{rest}"
            )
    total = counted(sum(cut.events for cut in cuts), "event")
    click.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {total} from {connection.topics.events}."
    )
