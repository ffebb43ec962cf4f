"""Finding from the indexes which part of an archive an extract needs.

For each table, that part runs from the end of its last round before the period to the end of its
first round after it.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from blackjack.record.archive.manifest import Resume, TableEntry
from blackjack.record.archive.reader import Archive
from blackjack.record.extract import Selection
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.lines import NumberedLine
from blackjack.record.period import Period
from blackjack.record.stored import parse_line

_Needs = defaultdict[int, set[str]]  # The tables to read, by the segment's number.


def lines_for(archive: Archive, selection: Selection) -> Iterator[NumberedLine]:
    """The lines that the selection needs. A table whose start is left out gets a gap marker."""
    if not selection.tables and selection.period.start is selection.period.end is None:
        yield from archive.lines()
        return
    needs, resumes = _plan(archive, selection)
    for part in archive.segments(after=min(needs, default=inf) - 1):
        if not needs:
            return
        tables = needs.pop(part.number, set())
        for table, run in archive.runs_of(part, tables.__contains__) if tables else ():
            if resume := resumes.get(table):
                run = run[max(0, resume.seq - parse_line(run[0][1])["seq"]) :]
                if run and resumes.pop(table).seq > 1:
                    yield run[0][0], gap_marker_line(table, resume.seq, resume.config)
            yield from run


def _plan(archive: Archive, selection: Selection) -> tuple[_Needs, dict[str, Resume]]:
    start, end = selection.period.start or 0, selection.period.end
    last_seqs = {
        table: entry.seq
        for table, entry in archive.entries().items()
        if selection.has_table(table) and _may_reach(entry, selection.period)
    }
    first = next((part.number for part in archive.segments(Period(start))), None)
    before = {t: entry for t, entry in archive.entries(first).items() if t in last_seqs}
    unfinished = {t for t, seq in last_seqs.items() if t not in before or before[t].seq < seq}
    needs: _Needs = defaultdict(set)
    for part in archive.segments(after=first - 1) if first else ():
        if not unfinished:
            break
        for table, entry in archive.index_of(part).items():
            if table not in unfinished:
                continue
            if entry.time < start:
                before[table] = entry
            else:
                needs[part.number].add(table)
            if entry.seq == last_seqs[table] or (end is not None and entry.resume.time >= end):
                unfinished.remove(table)
    _add_beginnings(archive, before, needs)
    return needs, {table: entry.resume for table, entry in before.items()}


def _may_reach(entry: TableEntry, period: Period) -> bool:
    has_begun = period.end is None or entry.first_time < period.end
    return has_begun and (entry.has_bets or entry.time >= (period.start or 0))


def _add_beginnings(archive: Archive, before: dict[str, TableEntry], needs: _Needs) -> None:
    """Add the segments that hold the rounds that were open when the period began."""
    spans = {(entry.resume.segment, entry.segment) for entry in before.values()}
    numbers = {number for first, last in spans for number in range(first, last + 1)}
    for part in archive.segments(after=min(numbers, default=inf) - 1):
        if not numbers:
            return
        if part.number in numbers:
            numbers.remove(part.number)
            for table in archive.index_of(part).keys() & before.keys():
                if before[table].resume.segment <= part.number <= before[table].segment:
                    needs[part.number].add(table)
