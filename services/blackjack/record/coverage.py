"""Checking that the events topic holds all that it should of an archive.

An archive stands in only for events that were trimmed. Otherwise an audit of both would pass on
empty topics, or on those of a restore that stopped halfway.
"""

from contextlib import closing, suppress

from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.storage import shown
from blackjack.common.wording import counted
from blackjack.record.archive.reader import Archive
from blackjack.record.events import chained_event
from blackjack.record.gate import TooNew
from blackjack.record.progress import Progress
from blackjack.record.topic import Bookmarks, event_partitions, read_topic, resuming_offsets
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import partition_of


def check_topic_reaches(connection: Connection, url: str, progress: Progress) -> None:
    """Raises CannotRun if the topic lacks an archived event that was never trimmed from it.

    A partition that has the archive's bookmark is the one that was archived. Any other can't have
    been trimmed, so it must have each of its tables from the first event to the archive's head.
    """
    archive = Archive(url)
    count, archived = run_on_kafka(connection, _bookmarked(connection, archive.bookmarks))
    heads = archive.heads()
    due = {table: 1 for table in heads if partition_of(table, count) not in archived}
    with closing(read_topic(connection, progress, follow=False, after=archive.bookmarks)) as topic:
        while due and (batch := next(topic, None)) is not None:
            for _, line in batch:
                with suppress(ValueError, TooNew):  # The audit itself will report such a line.
                    event, _ = chained_event(line)
                    if due.get(table := event["table"]) == event["seq"]:
                        due[table] += 1
                        if due[table] > heads[table].seq:
                            del due[table]
    progress.hide()
    if due:
        table = min(due)
        raise CannotRun(
            f"The topic {connection.topics.events} lacks events of {counted(len(due), 'table')} "
            f"that the archive {shown(url)} has, and they were not trimmed. The first is seq "
            f"{due[table]} of {table!r}. Check --topic-prefix, or finish 'archive restore'. "
            "To read the archive alone, name it as FILE."
        )


async def _bookmarked(connection: Connection, bookmarks: Bookmarks) -> tuple[int, set[int]]:
    """The number of partitions, and those that have their last archived event at its offset."""
    async with Cluster(connection) as cluster:
        partitions = await event_partitions(cluster)
        found = await resuming_offsets(cluster, partitions, bookmarks)
    return len(partitions), {partition.partition for partition in found}
