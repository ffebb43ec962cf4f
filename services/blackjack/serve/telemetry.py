"""The service's log lines and counts. A batch is reported only after it has committed.

`committed` sees every command, so it builds plain lines and writes a whole batch of them at once.
"""

import time
from itertools import count

import structlog
from aiokafka.errors import InvalidProducerIdMapping, KafkaError

from blackjack.common import logs
from blackjack.common.clock import wall_time
from blackjack.common.log_output import Line
from blackjack.common.logs import Kind
from blackjack.serve.metrics import Metrics
from blackjack.serve.recovery import Restored
from blackjack.serve.runtime.intake import id_and_table
from blackjack.serve.runtime.partition import Batch, Outgoing
from blackjack.serve.writer import EventsMoved
from blackjack_contracts.commands import CONTROL_TYPES
from blackjack_contracts.events import DeadLetter
from blackjack_contracts.fields import Json

log = structlog.get_logger()

FLOOD_LINES_MAX = 50  # Of one kind, on one table, in a period: the rest are counted.

_ENVELOPE = ("table", "round", "seq", "cause")
# Answers that anybody can cause without end, and the line that each makes.
_FLOOD_PRONE = {
    "command_rejected": "command_rejected",
    "command_stale": "command_stale",
    "command_repeated": "command_repeated",
    "table_shown": "command_accepted",
}
# The events that get a line of their own, with its level and fields.
_MILESTONES = {
    "round_ended": ("info", ("round_id", "outcome", "reason")),
    "table_opened": ("info", ("mode", "currency")),
    "rules_changed": ("info", ("rules_id",)),
    "table_closed": ("info", ("reason",)),
    "table_halted": ("error", ("round_id", "reason")),
    "table_resumed": ("info", ("round_id",)),
}
_EXPECTED = (KafkaError, TimeoutError, EventsMoved)  # Their tracebacks would tell ops nothing.

HALT_ADVICE = "See 'BlackjackTableHalted' in docs/runbook.md."


class Telemetry:
    """Without `log_play` there is no line for an accepted bet or action, or for its payout."""

    def __init__(self, metrics: Metrics, *, log_play: bool = True) -> None:
        self.metrics = metrics
        # By partition: when some window last got its full length again, on the monotonic clock.
        self.timers_restarted: dict[int, float] = {}
        self._log_play = log_play

    def assigned(self, partition: int) -> None:
        log.info("partition_assigned", partition=partition)

    def released(self, partition: int) -> None:
        log.info("partition_released", partition=partition)

    def aborted(self, partition: int) -> None:
        """A commit failed, or its outcome is unknown. `failed` follows, with the cause."""
        self.metrics.transactions.labels("aborted").inc()

    def failed(self, partition: int, error: BaseException) -> None:
        if isinstance(error, InvalidProducerIdMapping):
            log.info("transactional_id_expired", partition=partition)  # Nothing is wrong.
            return
        self.metrics.partition_failures.inc()
        surprise = None if isinstance(error, _EXPECTED) else error
        log.warning("partition_failed", partition=partition, error=repr(error), exc_info=surprise)

    def repairing(self, restored: Restored) -> None:
        number = restored.partition.number
        if fault := restored.snapshot_fault:
            log.warning("snapshot_unusable", partition=number, detail=str(fault))
        if faults := restored.offset_faults:
            log.warning("offsets_repaired", partition=number, detail="; ".join(faults))

    def recovered(self, restored: Restored, seconds: float) -> None:
        self.metrics.recovery.observe(seconds)
        self.timers_restarted[restored.partition.number] = time.monotonic()
        log.info(
            "partition_recovered",
            partition=restored.partition.number,
            tables=len(restored.partition.tables.by_id),
            events=restored.events_folded,
            from_snapshot=restored.from_snapshot,
            seconds=round(seconds, 3),
        )

    def committed(self, partition: int, batch: Batch) -> None:
        """This never raises: the batch has committed, and the game must go on."""
        try:
            self.metrics.count(batch, wall_time())
            if batch:
                logs.log_batch(self._lines(partition, batch))
        except Exception as error:
            logs.log_error("error_ignored", "error", error)

    def _lines(self, partition: int, batch: Batch) -> list[Line]:
        lines: list[Line] = []
        log_play = self._log_play
        for answer in batch.answers:
            events = answer.events
            first, before = events[0], len(lines)
            if first["type"] in _FLOOD_PRONE:
                if _is_admitted(first):
                    lines.append(_unchanging_answer(first))
            elif log_play or first["command"]["type"] in CONTROL_TYPES:
                lines.append(_answer("command_accepted", first))
            for event in events:
                if (kind := event["type"]) in _MILESTONES:
                    lines.append(_milestone(event, partition))
                    if kind == "table_resumed":
                        self.timers_restarted[partition] = time.monotonic()
                elif kind == "player_settled" and log_play:
                    lines.append(_payout(event))
            if answer.traceparent:
                for line in lines[before:]:
                    line["traceparent"] = answer.traceparent
        traces = map(batch.letter_traces.get, count())
        lines += filter(None, map(_dead_letter, batch.dead_letters, traces))
        lines += filter(None, map(_forward, batch.forwards))
        return lines


def _is_admitted(first: Json) -> bool:
    command = first["command"]["type"]
    event = _FLOOD_PRONE[first["type"]]
    reason = first["reason"] if event == "command_rejected" else command
    return logs.rate_limit.admits(
        event, Kind(FLOOD_LINES_MAX, reason, first["table"]), first["cause"]
    )


def _answer(name: str, first: Json) -> Line:
    command = first["command"]
    line = {
        "event": name,
        "level": "info",
        "table": first["table"],
        "seq": first["seq"],
        "cause": first["cause"],
        "command": command["type"],
    }
    if "round" in first:
        line["round"] = first["round"]
    if player := command.get("player"):
        line["player"] = player
    elif by := command.get("by"):
        line["by"] = by
    if first["type"] == "bet_cancelled":
        line["refs"] = [first["bet"]]
    elif "ref" in command:
        line["refs"] = [command["ref"]]
    if "meta" in command:
        line["meta"] = command["meta"]
    return line


def _unchanging_answer(first: Json) -> Line:
    line = _answer(_FLOOD_PRONE[first["type"]], first)
    if first["type"] == "command_stale":
        line["named_round_id"] = first["command"].get("round_id")
    if first["type"] != "table_shown":
        line |= _pick(first, ("reason", "detail", "first", "same"))
    return line


def _milestone(event: Json, partition: int) -> Line:
    level, fields = _MILESTONES[event["type"]]
    line = {"event": event["type"], "level": level, **_pick(event, (*_ENVELOPE, *fields))}
    if event["type"] == "table_halted":
        line |= {"partition": partition, "advice": HALT_ADVICE}
    return line


def _payout(event: Json) -> Line:
    line = {
        "event": "player_settled",
        "level": "info",
        "table": event["table"],
        "round": event["round"],
        "seq": event["seq"],
        "cause": event["cause"],
        "player": event["player"],
        "currency": event["currency"],
        "staked": event["staked"],
        "payout": event["payout"],
        "refs": list({line["ref"]: None for line in event["lines"]}),
    }
    if "meta" in event:
        line["meta"] = event["meta"]
    return line


def _dead_letter(letter: DeadLetter, traceparent: str | None) -> Line | None:
    # A table's name here may be any nonsense, so it doesn't make a kind of its own.
    if not logs.rate_limit.admits("dead_letter", Kind(FLOOD_LINES_MAX, letter.reason), letter.id):
        return None
    # The bytes stay on the topic: a stray record could hold anything, even another system's secret.
    fields = letter.model_dump(exclude={"v", "first_bytes"}) | {"traceparent": traceparent}
    return logs.without_none(
        {"event": "dead_letter", "level": "warning", "cause": letter.id, **fields}
    )


def _forward(forward: Outgoing) -> Line | None:
    if not logs.rate_limit.admits("command_forwarded", Kind(FLOOD_LINES_MAX, forward.topic)):
        return None
    return {
        "event": "command_forwarded",
        "level": "info",
        "table": forward.table,
        "cause": id_and_table(forward.value)[0],
        "topic": forward.topic,
        "partition": forward.partition,
    } | {name: value.decode() for name, value in forward.headers if value}


def _pick(event: Json, fields: tuple[str, ...]) -> Line:
    return {field: event[field] for field in fields if field in event}
