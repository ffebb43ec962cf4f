"""One table's history: its events in sequence, gathered into commands for the judge."""

from hashlib import sha256

from blackjack.audit.findings import Findings
from blackjack.audit.inferred_rules import stated_config
from blackjack.audit.judge import Judge
from blackjack.audit.verdict import Head
from blackjack.log.commands import CommandGatherer, RecordedCommand
from blackjack.log.gate import TooNew
from blackjack_contracts.events import EVENT_MODELS
from blackjack_contracts.fields import Json

_NO_END = ": no event of it is marked end"


class TableAudit:
    def __init__(self, table: str, findings: Findings, kept: dict[int, set[str]]) -> None:
        """`kept` holds the hashes of earlier heads, by seq."""
        self._table, self._findings, self._kept = table, findings, kept
        self._judge = Judge(findings)
        self._seq = self._judged_seq = 0
        self._last_line = b""
        self._commands = CommandGatherer()
        self._is_unreadable = False

    def take(self, event: Json, line: bytes) -> None:
        """The event has a whole-number `seq`, and text for its `type`."""
        if self._is_unreadable:
            self._findings.counts.unknown += 1
            return
        if (event["seq"] != self._seq + 1 or not self._seq) and not self._jump(event, line):
            return
        self._seq, self._last_line = event["seq"], line
        for command in self._commands.take(event, line):
            if not command.is_whole:
                self._findings.fault("cut", command.events[-1], f"the command never ends{_NO_END}")
            self._judge_command(command)

    def give_up(self, event: Json, error: TooNew) -> None:
        """At a later format, or an extract of later rules. Not even the chain is followed on."""
        self._judge.give_up(event, error)
        self._is_unreadable, self._kept, self._commands = True, {}, CommandGatherer()

    def take_mark(self, mark: Json) -> None:
        fault, start = self._findings.fault, mark["from_seq"]
        if start == self._seq + 1 or self._is_unreadable:
            return  # Nothing is left out, so there is no cause to stop checking.
        if start <= self._seq:
            fault("sequence", {}, "an extract goes back", f"more than {self._seq}", start)
            return
        config = stated_config(mark)
        if config is None and mark.get("rules") is not None:
            fault("form", {"seq": start}, "the extract states rules that no table can have")
        self._cut_off()
        self._skip_to(start)
        self._judge.skip_ahead(config)

    def finish(self, *, is_whole: bool) -> Head | None:
        """Unless the record `is_whole`, a command's last events may be still to come."""
        if is_whole:
            self._cut_off()
        head = self._judge.head
        self._judge.finish()
        for seq in sorted(self._kept):
            if seq > self._judged_seq:
                detail = "the record is cut: it ends before a head that was kept"
                self._findings.fault("head", {"seq": seq}, detail, f"seq {seq}", self._judged_seq)
            else:
                self._findings.fault("head", {"seq": seq}, "the record lacks a head that was kept")
        is_vouched_for = self._judged_seq and not self._judge.is_too_new
        return Head(self._table, self._judged_seq, head) if head and is_vouched_for else None

    def _jump(self, event: Json, line: bytes) -> bool:
        """The first event, or one out of sequence. False if it is to be passed over."""
        seq, due, fault = event["seq"], self._seq + 1, self._findings.fault
        if line == self._last_line:
            fault("sequence", event, "the event is in the record twice")
            return False
        if not self._seq and seq > 1:
            self._skip_to(seq)
            self._judge.skip_ahead()
        elif seq != due:
            self._judge.lose_the_thread()
            detail = "events are missing" if seq > due else "events are repeated or out of order"
            fault("sequence", event, detail, f"seq {due}", f"seq {seq}")
            for command in self._commands.flush():
                self._judge_command(command)
            self._judge.lose_the_thread()
            self._judge.head = None
        elif event["type"] != "table_opened" and event["type"] in EVENT_MODELS:
            fault("event", event, "a table's first event", "table_opened", event["type"])
        return True

    def _skip_to(self, seq: int) -> None:
        self._findings.counts.extracts += 1
        detail = f"an extract: seq {self._seq + 1} to {seq - 1} are left out, and not checked"
        self._findings.note("extract", {"seq": seq}, detail)
        self._seq = seq - 1

    def _cut_off(self) -> None:
        for command in self._commands.flush():
            self._judge.lose_the_thread()
            detail = f"the record is cut inside a command{_NO_END}"
            self._findings.fault("cut", command.events[-1], detail)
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
                self._findings.counts.heads_confirmed += 1
            else:
                detail = f"the record up to seq {seq} was rewritten after its head was kept"
                self._findings.fault("head", event, detail, kept, found)
