"""What the service tells ops. Nothing about a batch is told before it has committed."""

import structlog

from blackjack.host.partition import Batch
from blackjack.service.recovery import Restored

log = structlog.get_logger()


class Logbook:
    def assigned(self, partition: int) -> None:
        log.info("partition_assigned", partition=partition)

    def released(self, partition: int) -> None:
        log.info("partition_released", partition=partition)

    def failed(self, partition: int, error: BaseException) -> None:
        log.warning("partition_failed", partition=partition, error=repr(error))

    def recovered(self, restored: Restored, seconds: float) -> None:
        log.info(
            "partition_recovered",
            partition=restored.partition.number,
            tables=len(restored.partition.tables.by_id),
            events=restored.events_folded,
            from_snapshot=restored.from_snapshot,
            seconds=round(seconds, 3),
        )

    def committed(self, partition: int, batch: Batch) -> None:
        for letter in batch.dead_letters:
            log.warning("dead_letter", **letter.model_dump(exclude_none=True, exclude={"v"}))
        for answer in batch.answers:
            for event in answer.events:
                if event["type"] in ("round_ended", "command_rejected", "table_halted"):
                    fields = ("table", "round", "seq", "cause", "outcome", "reason")
                    log.info(event["type"], **{key: event[key] for key in fields if key in event})
