"""The service's log lines and counts. A batch is reported only after it has committed.

A `BatchReport` sees every command, so it builds plain lines, which are written all at once.
"""

import time
from itertools import count

import structlog
from aiokafka.errors import InvalidProducerIdMapping, KafkaError

from blackjack.common import logs
from blackjack.common.clock import wall_time
from blackjack.common.log_output import Line
from blackjack.common.logs import Kind
from blackjack.serve.metrics import Metrics, Tally
from blackjack.serve.recovery import Restored
from blackjack.serve.runtime.intake import id_and_table
from blackjack.serve.runtime.partition import Batch, Outgoing
from blackjack.serve.runtime.tables import CommandResult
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


class BatchReport:
    """What will be logged and counted if one batch commits. It is drafted as the batch is played.

    Without `log_play` there is no line for an accepted bet or action, or for its payout.
    """

    def __init__(self, partition: int, *, log_play: bool) -> None:
        self.partition = partition
        self.lines: list[Line] = []
        self.tally = Tally()
        self.has_resumed_a_table = False
        self._log_play = log_play

    def add(self, answer: CommandResult) -> None:
        """This never raises: a fault in a report must not stop the game."""
        try:
            self._add(answer)
        except Exception as error:
            logs.log_error("error_ignored", "error", error)

    def _add(self, answer: CommandResult) -> None:
        lines, tally = self.lines, self.tally
        first, before = answer.events[0], len(lines)
        command, kind = first["command"]["type"], first["type"]
        tally.answers[command, kind] += 1
        if "queued" in first:
            tally.queued.append(first["queued"])
        if kind in _FLOOD_PRONE:
            self._add_unchanging_answer(first)
        elif self._log_play or command in CONTROL_TYPES:
            lines.append(_answer("command_accepted", first))
        for event in answer.events:
            if (kind := event["type"]) == "player_settled":
                self._add_payout(event)
            elif kind in _MILESTONES:
                self._add_milestone(event, answer.table.config.mode)
        if answer.traceparent:
            for line in lines[before:]:
                line["traceparent"] = answer.traceparent

    def _add_unchanging_answer(self, first: Json) -> None:
        line, reason = _unchanging_answer(first), first["command"]["type"]
        if first["type"] == "command_rejected":
            reason = first["reason"]
            self.tally.rejections[(reason,)] += 1
        line["rate_limit"] = Kind(FLOOD_LINES_MAX, reason, first["table"])
        self.lines.append(line)

    def _add_payout(self, event: Json) -> None:
        ending = "void" if event["lines"][0]["outcome"] == "void" else "settled"
        labels = (event["currency"], ending)
        self.tally.stakes[labels] += event["staked"]
        self.tally.payouts[labels] += event["payout"]
        if self._log_play:
            self.lines.append(_payout(event))

    def _add_milestone(self, event: Json, mode: str) -> None:
        self.lines.append(_milestone(event, self.partition))
        if event["type"] == "round_ended":
            self.tally.rounds[mode, event["outcome"]] += 1
        elif event["type"] == "table_resumed":
            self.has_resumed_a_table = True


class Telemetry:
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

    def new_report(self, partition: int) -> BatchReport:
        return BatchReport(partition, log_play=self._log_play)

    def committed(self, batch: Batch, report: BatchReport) -> None:
        """This never raises: the batch has committed, and the game must go on."""
        try:
            if report.has_resumed_a_table:
                self.timers_restarted[report.partition] = time.monotonic()
            self.metrics.count(batch, report.tally, wall_time())
            lines = [each for each in report.lines if "rate_limit" not in each or _admit(each)]
            traces = map(batch.letter_traces.get, count())
            lines += filter(None, map(_dead_letter, batch.dead_letters, traces))
            lines += filter(None, map(_forward, batch.forwards))
            logs.log_batch(lines)
        except Exception as error:
            logs.log_error("error_ignored", "error", error)


def _admit(line: Line) -> bool:
    """Count the line against its rate limit, and say whether it may be written."""
    return logs.rate_limit.admits(line["event"], line.pop("rate_limit"), line["cause"])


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
