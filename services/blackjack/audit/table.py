"""One table's history: its events in sequence, gathered into commands for the judge."""

from hashlib import sha256

from blackjack.audit.findings import Findings
from blackjack.audit.judge import Judge
from blackjack.audit.stated_rules import stated_config
from blackjack.audit.verdict import Head
from blackjack.engine.config import TableConfig
from blackjack.record.commands import CommandGatherer, RecordedCommand
from blackjack.record.gate import TooNew
from blackjack.record.repeats import GOES_BACK
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.fields import Json

_NO_END = ": none of its events has the field `end`"


class TableAudit:
    def __init__(self, table: str, findings: Findings, kept: dict[int, set[str]]) -> None:
        """`kept` holds the hashes of earlier heads, by seq."""
        self._table, self._findings, self._kept = table, findings, kept
        self._judge = Judge(findings)
        self._seq = self._judged_seq = 0
        self._vouched_seq = 0  # The seq of the latest head that was confirmed.
        self._gap_from = 0  # A gap's first seq, until the event after the gap has come.
        self._commands = CommandGatherer()
        self._is_unreadable = self._is_spliced = False

    def take(self, event: Json, line: bytes) -> None:
        """Take an event that is no repeat, and has an integer `seq` and a string `type`."""
        if self._is_unreadable:
            self._findings.counts.unknown += 1
            return
        if event["seq"] != self._seq + 1 or not self._seq:
            self._jump(event)
        if self._gap_from:
            self._end_gap(event.get("time"))
        self._seq = event["seq"]
        for command in self._commands.take(event, line):
            if not command.is_whole:
                detail = f"the command never ends{_NO_END}"
                self._findings.absence("cut", command.events[-1], detail)
            self._judge_command(command)

    def give_up(self, event: Json, error: TooNew) -> None:
        """Stop at a later format, or an extract of later rules. Even the chain goes unchecked."""
        self._judge.give_up(event, error)
        self._is_unreadable, self._kept, self._commands = True, {}, CommandGatherer()

    def take_gap_marker(self, marker: Json) -> None:
        fault, start = self._findings.fault, marker["from_seq"]
        if start <= self._seq + 1 or self._is_unreadable:
            return  # Nothing is left out, so there is no cause to stop checking.
        config = stated_config(marker)
        if config is None and marker.get("rules") is not None:
            fault("form", {"seq": start}, "the extract states rules that no table can have")
        self._cut_off()
        self._skip_to(start, config)

    def finish(self, *, is_whole: bool) -> Head | None:
        """Return the table's head. Unless the record `is_whole`, a command may be unfinished."""
        if is_whole:
            self._cut_off()
        if self._gap_from:
            self._end_gap(None)
        head = self._judge.head
        self._judge.finish()
        for seq in sorted(self._kept):
            if seq > self._judged_seq:
                detail = "the record is cut: it ends before a head that was kept"
                self._findings.absence("head", {"seq": seq}, detail, f"seq {seq}", self._judged_seq)
            else:
                detail = "the record lacks a head that was kept"
                self._findings.absence("head", {"seq": seq}, detail)
        is_vouched_for = self._judged_seq and not self._judge.is_too_new
        return Head(self._table, self._judged_seq, head) if head and is_vouched_for else None

    def _jump(self, event: Json) -> None:
        """Handle the table's first event, or an event that is out of sequence."""
        seq, due, fault = event["seq"], self._seq + 1, self._findings.fault
        if not self._seq and seq > 1:
            self._skip_to(seq, None)
        elif seq < due:
            self._commands.flush()
            self._judge.go_back()
            fault("sequence", event, GOES_BACK, f"seq {due}", f"seq {seq}")
        elif seq > due:
            self._judge.suspend_replay()
            self._findings.absence(
                "sequence", event, "events are missing", f"seq {due}", f"seq {seq}"
            )
            for command in self._commands.flush():
                self._judge_command(command)
            self._judge.lose_events()
        elif event["type"] != "table_opened" and event["type"] in EVENT_MODELS:
            fault(
                "event",
                event,
                "the table begins with the wrong event",
                "table_opened",
                event["type"],
            )

    def _skip_to(self, seq: int, config: TableConfig | None) -> None:
        self._judge.skip_ahead(config)
        self._gap_from, self._seq = self._gap_from or self._seq + 1, seq - 1

    def _end_gap(self, next_time: object) -> None:
        shown, findings = self._judged_seq, self._findings
        last_time = self._judge.time if shown else None
        findings.gap(
            self._gap_from, self._seq, last_time, next_time if type(next_time) is int else None
        )
        self._gap_from = 0
        if shown > self._vouched_seq and (later := [seq for seq in self._kept if seq > shown]):
            self._is_spliced = True
            detail = (
                "no head vouches for the events up to here: a gap separates them from "
                f"the head at seq {min(later)}, so they could have been forged"
            )
            findings.absence("head", {"seq": shown}, detail)

    def _cut_off(self) -> None:
        for command in self._commands.flush():
            self._judge.suspend_replay()
            detail = f"the record is cut inside a command{_NO_END}"
            self._findings.absence("cut", command.events[-1], detail)
            self._judge_command(command)

    def _judge_command(self, command: RecordedCommand) -> None:
        if self._kept:
            self._check_heads(*command)
        self._judge.judge(*command)
        self._judged_seq = command.events[-1]["seq"]

    def _check_heads(self, events: list[Json], lines: list[bytes]) -> None:
        if self._judge.head is None:  # An extract may begin just after a head.
            self._check_head(events[0], events[0]["seq"] - 1, events[0].get("prev"))
        for event, line in zip(events, lines, strict=True):
            if event["seq"] in self._kept:
                self._check_head(event, event["seq"], sha256(line).hexdigest())

    def _check_head(self, event: Json, seq: int, found: object) -> None:
        for kept in sorted(self._kept.pop(seq, ())):
            if kept == found:
                self._vouched_seq = seq
                self._findings.counts.heads_confirmed += not self._is_spliced
            else:
                detail = f"the record up to seq {seq} was rewritten after its head was kept"
                self._findings.fault("head", event, detail, kept, found)
