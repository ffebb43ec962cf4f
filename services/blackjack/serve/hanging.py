"""Hanging transactions: those whose marker never reached a partition.

A coordinator skips the marker of a partition that has no leader, and counts the transaction done
(seen on Kafka 4.4). Readers then stop at its records, until the same transactional id writes its
next marker there, which commits or aborts them whatever the transaction's own outcome was.

- A new worker aborts what hangs in its events, snapshots and expiries. It can't know whether they
  had committed, and no reader has seen them.
- A serving worker commits what hangs anywhere. It is either its own, and did commit, or a dead
  letter or a forward, of which a spare copy does no harm.
"""

import asyncio
import time

import structlog
from aiokafka import TopicPartition

from blackjack.serve.input_offsets import committed_offsets
from blackjack.serve.monitor import BrokerMonitor
from blackjack.serve.writer import MARKER_SECONDS, Writer
from blackjack_contracts._kafka.cluster import RETRY_SECONDS, Cluster

log = structlog.get_logger()

ABORTS_MAX = 3  # An abort's marker can be lost too, and it can't end another sender's transaction.


async def abort_hanging_transactions(cluster: Cluster, writer: Writer, number: int) -> None:
    """Return once all of the partition's events are either committed or aborted."""
    topics = cluster.connection.topics
    events = TopicPartition(topics.events, number)
    partitions = [
        events,
        *(TopicPartition(t, number) for t in (topics.snapshots, *topics.commands)),
    ]
    written = await cluster.ends(partitions, committed=False)
    stable = await cluster.ends(partitions)
    if stable[events] < written[events]:
        log.warning("transaction_hanging", partition=number, offset=stable[events])

    def hanging() -> list[TopicPartition]:
        return [tp for tp in partitions if stable[tp] < written[tp]]

    for _ in range(ABORTS_MAX):
        if not hanging():
            return
        await writer.write_markers(hanging(), commit=False)
        deadline = time.monotonic() + MARKER_SECONDS
        while hanging() and time.monotonic() < deadline:
            await asyncio.sleep(RETRY_SECONDS)
            stable = await cluster.ends(partitions)
    if events in hanging():
        await committed_offsets(cluster, number)  # It raises if this is `archive restore`'s doing.
        raise TimeoutError(f"a transaction stays open in the events, at offset {stable[events]}")


class HangingWatch:
    """Which partitions a serving worker should write a commit marker to."""

    def __init__(self, monitor: BrokerMonitor, number: int) -> None:
        self._monitor, self._number = monitor, number
        self._marked: set[tuple[TopicPartition, int, int]] = set()

    def due(self) -> list[TopicPartition]:
        """Return the frozen partitions that are due a marker.

        The open transaction is most often a sender's, which no marker of ours ends. So a partition
        is due again only when the transaction's age has doubled.
        """
        forwards_go_to = self._monitor.config.topics.commands
        frozen = {
            (tp, offset, int(seconds).bit_length())
            for tp, (offset, seconds) in self._monitor.frozen.items()
            if tp.partition == self._number or tp.topic in forwards_go_to
        }
        due, self._marked = frozen - self._marked, frozen
        return [tp for tp, *_ in due]
