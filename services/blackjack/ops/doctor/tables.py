"""The doctor's check of the tables. It restores each partition as the service would, in memory.

A running service is always in the middle of a commit somewhere. So a disagreement counts only if a
second restore, a moment later, finds the same one.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator

from blackjack.common.terminal.checks import CheckResult, any_failed, some
from blackjack.common.wording import counted
from blackjack.record.topic import Trimmed
from blackjack.serve.input_offsets import DAMAGED_ADVICE
from blackjack.serve.recovery import Restored, StraySnapshot, rebuild, restore
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack.serve.telemetry import HALT_ADVICE
from blackjack_contracts._kafka.cluster import Cluster

SECOND_LOOK_SECONDS = 1

_RESTART = "Starting the server repairs it: see 'A lost marker' in docs/repairs.md."


async def table_results(
    cluster: Cluster, config: PartitionConfig, *, quick: bool
) -> AsyncIterator[CheckResult]:
    total, keyless, halted, troubles = 0, [], [], []
    is_trimmed = False
    suspects: dict[int, set[CheckResult]] = {}
    for number in range(config.partitions):
        restored = await restore(cluster, config, number)
        if found := set(_disagreements(restored)):
            suspects[number] = found
        if restored.from_snapshot and not quick:
            try:
                troubles += await _against_the_history(cluster, restored)
            except Trimmed:
                if config.archive:
                    raise
                is_trimmed = True
        for table in restored.partition.tables.by_id.values():
            total += 1
            if table.round and config.keyring.seed(table.round) is None:
                keyless.append(f"{table.id!r} (key {table.round.key_id})")
            elif table.halted:
                halted.append(repr(table.id))
    await asyncio.sleep(SECOND_LOOK_SECONDS if suspects else 0)
    for number, found in suspects.items():
        troubles += sorted(found & set(_disagreements(await restore(cluster, config, number))))
    if keyless:
        detail = f"The key file lacks the key of the open round at {some(keyless)}."
        mend = "Use the key file that has it, or see 'Lost key' in docs/repairs.md."
        troubles.append(CheckResult("tables", "failed", detail, mend))
    if halted:
        troubles.append(
            CheckResult(
                "tables", "failed", f"These tables are halted: {some(halted)}.", HALT_ADVICE
            )
        )
    if not any_failed(troubles):
        events = "the latest events" if quick or is_trimmed else "the events"
        detail = (
            f"{counted(total, 'table')} restored from {events}. None is halted, and no key is "
            "missing."
        )
        if is_trimmed:
            detail += " The topic was trimmed. To check the whole history too, give --archive."
        yield CheckResult("tables", "ok", detail)
    for trouble in troubles:
        yield trouble


def _disagreements(restored: Restored) -> Iterator[CheckResult]:
    number = restored.partition.number
    if isinstance(fault := restored.snapshot_fault, StraySnapshot):
        detail = f"The snapshot of partition {number} does not follow from the events: {fault}."
        yield CheckResult("tables", "failed", detail, _RESTART)
    elif fault:
        detail = f"The snapshot of partition {number} is unusable: {fault}."
        yield CheckResult(
            "tables",
            "warning",
            detail,
            "The server's next start will read all the events, which is slow, and will then "
            "replace the snapshot.",
        )
    if faults := restored.offset_faults:
        detail = f"The offsets of partition {number} do not follow from the events"
        yield CheckResult("tables", "failed", f"{detail}: {'; '.join(faults)}.", _RESTART)


async def _against_the_history(cluster: Cluster, restored: Restored) -> list[CheckResult]:
    """Compare the restored tables with a replay of every event. A restore checks only one."""
    partition, end = restored.partition, restored.commit_point.events.offset
    served = partition.tables.by_id
    true = (await rebuild(cluster, partition.config, partition.number, end)).tables.by_id
    ids = dict.fromkeys([*served, *true])
    if not (differing := [repr(id_) for id_ in ids if served.get(id_) != true.get(id_)]):
        return []
    detail = f"The snapshot's state does not follow from the events at {some(differing)}."
    return [CheckResult("tables", "failed", detail, DAMAGED_ADVICE)]
