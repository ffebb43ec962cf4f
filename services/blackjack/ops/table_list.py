"""Listing the tables, from each partition's last snapshot and the events after it."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from blackjack.common.event_loop import run_on_kafka
from blackjack.common.kafka_access import look_at_topics
from blackjack.engine.state import TableState
from blackjack.ops.access import RUN_THE_DOCTOR
from blackjack.record.progress import Progress
from blackjack.record.topic import partitions_of
from blackjack.serve.recovery import TABLES_AT_ONCE, latest, rebuild
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack_contracts import Connection, Rules
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.client import RoundView, TableView

_Kept = TypeVar("_Kept")


def read_tables(
    connection: Connection, progress: Progress, archive: str | None = None
) -> dict[str, TableView]:
    """Return each table's status, rules and open round, by name. No view has cards or bets."""
    return run_on_kafka(connection, survey(connection, progress, archive, _view_of))


async def survey(
    connection: Connection,
    progress: Progress,
    archive: str | None,
    keep: Callable[[TableState], _Kept | None],
) -> dict[str, _Kept]:
    """Return what `keep` makes of each table, by name. One partition is in memory at a time."""
    topics = connection.topics
    kept: dict[str, _Kept] = {}
    try:
        async with Cluster(connection) as cluster:
            count = len(await partitions_of(cluster, topics.events, RUN_THE_DOCTOR))
            snapshots = (await look_at_topics(cluster))[topics.snapshots]
            has_snapshots = "Read" in snapshots.allowed and len(snapshots.partitions) == count
            # A user who may not read the snapshots reads all the events instead.
            read = latest if has_snapshots else rebuild
            config = PartitionConfig.for_reading(topics, count, archive)
            for number in range(count):
                tables = (await read(cluster, config, number)).tables.by_id
                for done, table in enumerate(tables.values()):
                    if (each := keep(table)) is not None:
                        kept[table.id] = each
                    if done % TABLES_AT_ONCE == 0:
                        progress.show(number * len(tables) + done, count * len(tables))
                        await asyncio.sleep(0)
                del tables
    finally:
        progress.hide()
    return dict(sorted(kept.items()))


def _view_of(table: TableState) -> TableView:
    config, round_ = table.config, table.round
    return TableView(
        config.mode,
        config.currency,
        Rules.model_validate(config.rules),
        "halted" if table.halted else table.status,
        table.seq,
        RoundView(round_.number, round_.id, round_.commitment) if round_ else None,
    )
