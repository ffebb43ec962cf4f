"""Listing the tables, from each partition's last snapshot and the events after it."""

from blackjack.common.event_loop import run_on_kafka
from blackjack.engine.state import TableState
from blackjack.ops.access import RUN_THE_DOCTOR, look_at_topics
from blackjack.record.progress import Progress
from blackjack.record.topic import partitions_of
from blackjack.serve.recovery import latest, rebuild
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack_contracts import Connection, Rules
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.client import RoundView, TableView


def read_tables(
    connection: Connection, progress: Progress, archive: str | None = None
) -> dict[str, TableView]:
    """Return each table's status, rules and open round, by name. No view has cards or bets."""
    try:
        views = run_on_kafka(connection, _read(connection, progress, archive))
    finally:
        progress.hide()
    return dict(sorted(views.items()))


async def _read(
    connection: Connection, progress: Progress, archive: str | None
) -> dict[str, TableView]:
    topics = connection.topics
    views: dict[str, TableView] = {}
    async with Cluster(connection) as cluster:
        count = len(await partitions_of(cluster, topics.events, RUN_THE_DOCTOR))
        snapshots = (await look_at_topics(cluster))[topics.snapshots]
        has_snapshots = "Read" in snapshots.allowed and len(snapshots.partitions) == count
        # A user who may not read the snapshots reads all the events instead.
        read = latest if has_snapshots else rebuild
        config = PartitionConfig.for_reading(topics, count, archive)
        for number in range(count):
            tables = (await read(cluster, config, number)).tables.by_id
            views |= {name: _view_of(table) for name, table in tables.items()}
            progress.show(number + 1, count)
    return views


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
