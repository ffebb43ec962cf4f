"""Verifying a record: every chain, every command's replay, and every round's shuffle.

It holds one command and one round for each table, however long the record. What it must remember
of every line and seed is on the disk.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from blackjack.audit.checks import Checks
from blackjack.audit.findings import Findings, upgrade_advice
from blackjack.audit.seeds import Seeds
from blackjack.audit.table import TableAudit
from blackjack.audit.verdict import (
    Absence,
    Counts,
    Finding,
    Head,
    LeftOut,
    Note,
    Remark,
    SeedUse,
    Verdict,
)
from blackjack.common.wording import counted, printable
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.gate import TooNew, check_format, flaw_in
from blackjack.record.lines import NumberedLine
from blackjack.record.period import Period
from blackjack.record.repeats import Repeats
from blackjack.record.stored import as_stored, parse_line
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import NAME_CHARS_MAX

if TYPE_CHECKING:
    from blackjack.audit.log_check.check import LogCheck

FINDINGS_KEPT_MAX = 100  # A `Verdict` keeps this many. To get them all, pass a `report` callback.

_UNTIMED = (
    "no expiry has `queued`, the time at which Kafka received it. That is normal for "
    "tables that ran without Kafka, but it means that nothing shows whether players had "
    "their full time to answer"
)

Report = Callable[[Remark], None]


def verify(lines: Iterable[bytes], heads: Sequence[Head] = ()) -> Verdict:
    """Verify these events in this process. `heads` were kept from earlier audits."""
    auditor, builder = Auditor(heads), VerdictBuilder(checks=Checks(tuple(heads)))
    builder.take(auditor.take(enumerate(lines, 1)))
    builder.take_totals(*auditor.finish(is_whole=True))
    return builder.verdict()


class Auditor:
    """Verifies some of a record's tables, given all their lines in order."""

    def __init__(self, heads: Sequence[Head] = (), log_check: "LogCheck | None" = None) -> None:
        self._examiner = log_check.examiner(self._find) if log_check else None
        self._tables: dict[str, TableAudit] = {}
        self._remarks: list[Remark] = []
        self._counts, self._repeats = Counts(), Repeats()
        self._kept: dict[str, list[Head]] = {}
        for head in heads:
            self._kept.setdefault(printable(head.table), []).append(head)

    def take(self, batch: Iterable[NumberedLine]) -> list[Remark]:
        """Verify the lines, and return the remarks that they give rise to."""
        tables, is_repeat, events = self._tables, self._repeats.has, 0
        for number, found in batch:
            try:
                event, line = as_stored(found)
            except ValueError as error:
                self._take_unparsed(number, found, str(error))
                continue
            table, seq = event.get("table"), event.get("seq")
            try:
                if event.get("v") != 1:
                    check_format(event)
                if not (type(seq) is int and type(table) is type(event.get("type")) is str):
                    self._take_other(number, event)
                    continue
                audit = tables.get(table) or self._audit_of(number, table)
                if audit and not is_repeat(table, seq, line):
                    if self._examiner:
                        self._examiner.take(event, line)
                    audit.take(event, line)
                    events += 1
            except TooNew as error:
                self._give_up(number, event, error)
                events += 1
        self._counts.events += events
        return self._drained()

    def finish(self, *, is_whole: bool) -> tuple[list[Remark], Counts, list[Head]]:
        if self._examiner:
            self._examiner.finish()
        heads = [audit.finish(is_whole=is_whole) for audit in self._tables.values()]
        self._counts.tables, self._counts.repeated = len(self._tables), self._repeats.count
        return self._drained(), self._counts, [head for head in heads if head]

    def _take_unparsed(self, number: int, line: bytes, cause: str) -> None:
        """Report a line that can't be decoded.

        A tool's own output, or another encoding, proves no fault. A JSON object with a repeated key
        does.
        """
        try:
            parse_line(line)
        except ValueError:
            self._remarks.append(Note("unreadable", f"not an event ({cause})", line=number))
        else:
            self._refuse(number, cause)

    def _take_other(self, number: int, event: Json) -> None:
        if (flaw := flaw_in(event)) or not is_gap_marker(event):
            self._refuse(number, flaw or "it has no seq")
        elif audit := self._audit_of(number, event["table"]):
            audit.take_gap_marker(event)
            if self._examiner:
                self._examiner.take_gap_marker(event)

    def _give_up(self, number: int, event: Json, error: TooNew) -> None:
        self._counts.unknown += 1
        table = event.get("table")
        if type(table) is str and (audit := self._audit_of(number, table)):
            audit.give_up(event, error)
        elif self._counts.unknown == 1:
            self._remarks.append(Note("upgrade_needed", upgrade_advice(error), line=number))

    def _audit_of(self, number: int, table: str) -> TableAudit | None:
        if table in self._tables:
            return self._tables[table]
        if not 0 < len(table) <= NAME_CHARS_MAX:
            self._refuse(number, f"a table's id has 1 to {NAME_CHARS_MAX} characters")
            return None
        kept: dict[int, set[str]] = {}
        for head in self._kept.get(printable(table), ()):
            kept.setdefault(head.seq, set()).add(head.hash)
        self._tables[table] = TableAudit(table, Findings(table, self._remarks, self._counts), kept)
        return self._tables[table]

    def _refuse(self, number: int, cause: str) -> None:
        self._find(Finding("form", f"not an event ({cause})", line=number))

    def _find(self, finding: Finding) -> None:
        self._counts.findings += 1
        self._remarks.append(finding)

    def _drained(self) -> list[Remark]:
        remarks = self._remarks.copy()
        self._remarks.clear()
        return remarks


class VerdictBuilder:
    """Joins what the auditors found, and adds what only the whole record shows."""

    def __init__(
        self,
        report: Report | None = None,
        checks: Checks | None = None,
        period: Period | None = None,
    ) -> None:
        self._report, self._checks = report, checks or Checks()
        self._period = period or Period()
        self._verdict = Verdict()
        self._seeds = Seeds(self._verdict.counts)
        self._anchored = {printable(head.table) for head in self._checks.heads}
        self._gap_outside: set[str | None] = set()  # Tables whose last gap missed the period.
        self._too_new: set[str] = set()  # These tables get no head.
        self._damaged: set[str] = set()  # Tables that an unreadable line may belong to.

    def take(self, remarks: Iterable[Remark]) -> None:
        for remark in remarks:
            if isinstance(remark, SeedUse):
                if reuse := self._seeds.take(remark):
                    self._add([reuse])
            elif isinstance(remark, LeftOut):
                self._take_gap(remark)
            else:
                self._emit(remark)

    def _take_gap(self, gap: LeftOut) -> None:
        checks, is_gap = self._checks, gap.kind == "extract"
        is_in_period = self._reaches_the_period(gap)
        # The round that a gap cuts counts only if the gap itself did not.
        is_new = is_in_period and (is_gap or gap.table in self._gap_outside)
        self._gap_outside.discard(gap.table)
        if is_gap and not is_in_period:
            self._gap_outside.add(gap.table)
        is_summed = is_new and (not checks.tables or gap.table in checks.tables)
        self._verdict.gaps_in_period += is_summed
        is_fault = (is_summed and checks.needs_whole_period) or (
            is_gap and is_in_period and checks.strict and not self._is_before_a_head(gap)
        )
        form = Absence if is_fault else Note
        self._add([form(gap.kind, gap.detail, gap.table, gap.round, gap.seq)])

    def _reaches_the_period(self, gap: LeftOut) -> bool:
        start, end = self._period.start, self._period.end
        is_after = gap.last_time is not None and end is not None and gap.last_time >= end
        is_before = gap.next_time is not None and start is not None and gap.next_time < start
        return not (is_after or is_before)

    def _is_before_a_head(self, gap: LeftOut) -> bool:
        """Return whether the gap begins a table that has a kept head.

        An earlier audit saw everything up to the head, and a record that lacks the head fails
        anyway.
        """
        is_leading = self._period.start is None and gap.last_time is None
        return is_leading and printable(gap.table or "") in self._anchored

    def _emit(self, remark: Remark) -> None:
        verdict, findings = self._verdict, self._verdict.findings
        if remark.kind == "unreadable":
            verdict.unreadable = verdict.unreadable or remark
        # Once a table lacks an event that may only be unreadable, its later findings prove nothing.
        is_doubtful = isinstance(remark, Absence) or remark.table in self._damaged
        if verdict.unreadable and isinstance(remark, Finding) and is_doubtful:
            self._damaged.update(filter(None, [remark.table]))
            verdict.counts.findings -= 1
            return
        if remark.kind == "upgrade_needed":
            self._too_new.add(printable(remark.table or ""))
        if isinstance(remark, Finding) and len(findings) < FINDINGS_KEPT_MAX:
            findings.append(remark)
        if self._report:
            self._report(remark)

    def take_totals(self, remarks: list[Remark], counts: Counts, heads: list[Head]) -> None:
        self.take(remarks)
        self._verdict.counts.add(counts)
        self._verdict.heads += heads

    def conclude_log_check(self, log_check: "LogCheck", *, is_whole: bool) -> None:
        is_all_read = is_whole and not self._verdict.counts.unknown
        for remark in log_check.conclude(self._period, is_whole=is_all_read):
            if remark.kind == "signed_log":
                self._verdict.signed_log = remark.detail
            self._verdict.is_part_of_the_log |= remark.kind == "log_left_out"
            self._add([remark])

    def verdict(self) -> Verdict:
        verdict = self._verdict
        verdict.heads.sort()
        seen = {printable(head.table) for head in verdict.heads} | self._too_new
        for head in self._checks.heads:
            if printable(head.table) not in seen:
                detail = "the record lacks this table, whose head was kept"
                self._add([Absence("head", detail, head.table, seq=head.seq)])
        if repeated := verdict.counts.repeated:
            detail = f"skipped, as exact repeats of earlier ones: {counted(repeated, 'line')}"
            self._emit(Note("repeated", detail))
        if verdict.counts.untimed and not verdict.counts.timed:
            self._emit(Note("untimed", _UNTIMED))
        if not (counts := verdict.counts).events:
            self._add([Absence("empty", "it has no events, so nothing is verified")])
        elif not (counts.replayed or counts.seeds or counts.findings or counts.unknown):
            self._add([Absence("empty", "it has too little of any round to verify anything")])
        return verdict

    def _add(self, remarks: Iterable[Remark]) -> None:
        """Count and report the remarks that arise here, and not in an `Auditor`."""
        for remark in remarks:
            self._verdict.counts.findings += isinstance(remark, Finding)
            self._emit(remark)
