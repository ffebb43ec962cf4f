"""Verifying a record: every chain, every command's replay, and every round's shuffle.

It holds one command and one round for each table, however long the record.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from blackjack.audit.findings import Findings
from blackjack.audit.history import TableAudit
from blackjack.audit.verdict import Counts, Finding, Head, Remark, Verdict
from blackjack.common.printable import printable
from blackjack.common.text import NumberedLine
from blackjack.engine.event_data import Json
from blackjack.log.events import flaw_in, is_extract_mark, parse_line
from blackjack_contracts.limits import NAME_CHARS_MAX

FINDINGS_KEPT_MAX = 100  # In a Verdict. Whoever wants them all takes them as they come.
BATCH_LINES = 1000

Report = Callable[[Remark], None]


def verify(lines: Iterable[bytes], heads: Sequence[Head] = ()) -> Verdict:
    """The verdict on these events, in this process. `heads` are ones that were kept earlier."""
    auditor, summing = Auditor(heads), SummingUp(heads=heads)
    for batch in _batches(lines):
        summing.hear(auditor.take(batch))
    summing.add(*auditor.finish(is_whole=True))
    return summing.verdict()


def _batches(lines: Iterable[bytes]) -> Iterator[list[NumberedLine]]:
    numbered = ((n, tidy) for n, line in enumerate(lines, 1) if (tidy := line.strip()))
    while batch := list(islice(numbered, BATCH_LINES)):
        yield batch


class Auditor:
    """Verifies some of a record's tables, given all their lines in order."""

    def __init__(self, heads: Sequence[Head] = ()) -> None:
        self._histories: dict[str, TableAudit] = {}
        self._findings: list[Remark] = []
        self._counts = Counts()
        self._kept: dict[str, list[Head]] = {}
        for head in heads:
            self._kept.setdefault(printable(head.table), []).append(head)

    def take(self, batch: list[NumberedLine]) -> list[Remark]:
        """What these lines bring to light."""
        histories, events = self._histories, 0
        for number, line in batch:
            try:
                event = parse_line(line)
            except ValueError as error:
                self._refuse(number, str(error))
                continue
            table, seq = event.get("table"), event.get("seq")
            if type(seq) is int and type(table) is type(event.get("type")) is str:
                if history := histories.get(table) or self._history(number, table):
                    history.take(event, line)
                    events += 1
            else:
                self._take_other(number, event)
        self._counts.events += events
        return self._drained()

    def finish(self, *, is_whole: bool) -> tuple[list[Remark], Counts, list[Head]]:
        heads = [history.finish(is_whole=is_whole) for history in self._histories.values()]
        self._counts.tables = len(self._histories)
        return self._drained(), self._counts, [head for head in heads if head]

    def _take_other(self, number: int, event: Json) -> None:
        if (flaw := flaw_in(event)) or not is_extract_mark(event):
            self._refuse(number, flaw or "it has no seq")
        elif history := self._histories.get(event["table"]) or self._history(
            number, event["table"]
        ):
            history.take_mark(event)

    def _history(self, number: int, table: str) -> TableAudit | None:
        if not 0 < len(table) <= NAME_CHARS_MAX:
            self._refuse(number, f"a table's id has 1 to {NAME_CHARS_MAX} characters")
            return None
        kept: dict[int, set[str]] = {}
        for head in self._kept.get(printable(table), ()):
            kept.setdefault(head.seq, set()).add(head.hash)
        self._histories[table] = TableAudit(
            table, Findings(table, self._findings, self._counts), kept
        )
        return self._histories[table]

    def _refuse(self, number: int, cause: str) -> None:
        self._counts.findings += 1
        self._findings.append(Finding("form", f"not an event ({cause})", line=number))

    def _drained(self) -> list[Remark]:
        remarks = self._findings.copy()
        self._findings.clear()
        return remarks


class SummingUp:
    """Joins what the auditors found, and adds what only the whole record shows."""

    def __init__(
        self, report: Report | None = None, heads: Sequence[Head] = (), *, strict: bool = False
    ) -> None:
        """With `strict`, history that is left out is a finding."""
        self._report, self._kept, self._strict = report, heads, strict
        self._verdict = Verdict()

    def hear(self, remarks: Iterable[Remark]) -> None:
        findings = self._verdict.findings
        for remark in remarks:
            if self._strict and remark.kind == "extract":
                self._verdict.counts.findings += 1
                remark = Finding(remark.kind, remark.detail, remark.table, seq=remark.seq)
            if isinstance(remark, Finding) and len(findings) < FINDINGS_KEPT_MAX:
                findings.append(remark)
            if self._report:
                self._report(remark)

    def add(self, remarks: list[Remark], counts: Counts, heads: list[Head]) -> None:
        self.hear(remarks)
        self._verdict.counts.add(counts)
        self._verdict.heads += heads

    def verdict(self) -> Verdict:
        verdict = self._verdict
        verdict.heads.sort()
        seen = {printable(head.table) for head in verdict.heads}
        for head in self._kept:
            if printable(head.table) not in seen:
                detail = "the record lacks this table, whose head was kept"
                self._find(Finding("head", detail, head.table, seq=head.seq))
        if not verdict.counts.events:
            self._find(Finding("empty", "it has no events, so nothing is verified"))
        elif not verdict.counts.replayed and not verdict.counts.findings:
            self._find(Finding("empty", "it has too little of any round to verify anything"))
        return verdict

    def _find(self, finding: Finding) -> None:
        self._verdict.counts.findings += 1
        self.hear([finding])
