"""blackjack archive write"""

from typing import TYPE_CHECKING

import click

from blackjack.cli.following import follower_options
from blackjack.cli.logged import LoggedCommand
from blackjack.cli.settings import setting

if TYPE_CHECKING:
    from blackjack.follower.setup import FollowerSetup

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
    setup: "FollowerSetup", record: str | None, url: str, follow: bool, flush_seconds: int
) -> None:
    """Add what is new in RECORD, or with none in the events topic, to an archive.

    \b
    Examples:
      blackjack archive write events.jsonl --to archive/
      blackjack archive write --to s3://casino/events --follow
    """
    from blackjack.common.storage import shown  # Slow to import.
    from blackjack.follower.service import run_follower
    from blackjack_archive.writer import ArchiveWriter

    writer = ArchiveWriter(url, flush_seconds if follow else None)
    run_follower("archive", writer, setup, record, follow=follow)
    held = writer.archive.manifest.events
    click.echo(f"Added {writer.added:,} events to {shown(url)}, which now holds {held:,}.")
