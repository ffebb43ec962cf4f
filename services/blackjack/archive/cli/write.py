"""blackjack archive write"""

from typing import TYPE_CHECKING

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import setting
from blackjack.record.follower.options import FollowerSetup, follower_options

if TYPE_CHECKING:
    from blackjack.record.archive.reader import Archive

FLUSH_SECONDS = 30  # What a lost cluster would cost. Smaller segments compress less.


@click.command("write", cls=LoggedCommand, short_help="Add what is new to an archive.")
@click.argument("record", required=False)
@click.option("--to", "url", required=True, metavar="ARCHIVE", help="A folder or an s3:// URL.")
@click.option("--follow", "-f", is_flag=True, help="Go on as events arrive, until SIGTERM.")
@setting(
    "--flush-seconds",
    type=click.IntRange(1, 86_400),
    default=FLUSH_SECONDS,
    help="With --follow: the longest that an event waits for its segment.",
)
@follower_options()
def command(
    setup: FollowerSetup, record: str | None, url: str, follow: bool, flush_seconds: int
) -> None:
    """Add what is new in RECORD, or with none in the events topic, to an archive.

    \b
    Examples:
      blackjack archive write events.jsonl --to archive/
      blackjack archive write s3://casino/events --to copy/
      blackjack archive write --to s3://casino/events --follow
    """
    if not follow:
        refuse_given(["flush_seconds"], "without --follow")
    from blackjack.archive.writer import ArchiveWriter
    from blackjack.common.storage import shown  # Slow to import.
    from blackjack.record.follower.service import run_follower

    writer = ArchiveWriter(url, flush_seconds if follow else None, _original(record, setup, url))
    run_follower("archive", writer, setup, record, follow=follow)
    held = writer.archive.manifest.events
    if writer.is_new:  # Perhaps --to was mistyped.
        click.echo(f"There was no archive at {shown(url)}, so a new one was begun.")
    click.echo(f"Added {writer.added:,} events to {shown(url)}, which now holds {held:,}.")


def _original(record: str | None, setup: FollowerSetup, url: str) -> "Archive | None":
    """The archive that is being copied, if one is. A mistyped source fails here, before --to is
    made, and so does an --archive that this run would not have needed.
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
