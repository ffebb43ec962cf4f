"""blackjack archive trim"""

from typing import TYPE_CHECKING

import click

from blackjack.common.cli.settings import kafka_options
from blackjack.common.signals import end_at_any_stop
from blackjack.common.wording import counted
from blackjack.record.period import span_named
from blackjack.record.progress import ProgressBar

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection


def _start_of(_: click.Context, __: click.Parameter, text: str) -> int:
    return span_named(text)[0]


@click.command("trim", short_help="Delete from Kafka the older events that an archive holds.")
@click.option("--to", "url", required=True, metavar="ARCHIVE", help="The archive that holds them.")
@click.option(
    "--before",
    required=True,
    metavar="DATE",
    callback=_start_of,
    help="The month, day or time from which events stay. UTC, unless it names an offset.",
)
@click.option("--dry-run", is_flag=True, help="Compare and count, but delete nothing.")
@kafka_options
def command(connection: "Connection", url: str, before: int, dry_run: bool) -> None:
    """Delete from Kafka the older events that the archive is shown to hold.

    Each is compared with the archive first. Events after a partition's last snapshot stay, so the
    service needs no archive to start. It is safe beside a running service.

    \b
    Example:
      blackjack archive trim --to s3://casino/events --before 2026-03-01 --dry-run
    """
    end_at_any_stop()
    from blackjack.archive.trim import trim
    from blackjack.common.event_loop import run_on_kafka
    from blackjack.record.archive.reader import Archive

    archive, progress = Archive(url), ProgressBar()
    try:
        cuts = run_on_kafka(
            connection, trim(connection, archive, before, progress, dry_run=dry_run)
        )
    finally:
        progress.hide()
    for cut in cuts:
        if cut.events or cut.held_back:
            went = f"{counted(cut.events, 'event')}, before offset {cut.offset:,}."
            rest = f" Some older than that date stay: {cut.held_back}." if cut.held_back else ""
            click.echo(f"Partition {cut.place.partition}: {went if cut.events else 'none.'}{rest}")
    total = counted(sum(cut.events for cut in cuts), "event")
    click.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {total} from {connection.topics.events}."
    )
