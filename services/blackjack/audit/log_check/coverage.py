"""What the log has and the record lacks, and the reverse, once the whole record has been read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from blackjack.audit.log_check.listing import Lacking, Listing, Stretch
from blackjack.audit.verdict import Absence, Finding, Note, Remark
from blackjack.common.wording import counted
from blackjack.record.period import Period
from blackjack_contracts.limits import INTEGER_MAX

LAG_MS_MAX = 600_000  # How far a table may trail the log's newest entry. Alerts fire far sooner.

# This says whether the record claims to have the whole log, or only its own tables or rounds.
Scope = Literal["all", "tables", "rounds"]

_UTC = Period()


class Coverage:
    def __init__(self, listing: Listing, scope: Scope, period: Period, as_of: int | None) -> None:
        self._listing, self._scope = listing, scope
        self._stretches = listing.stretches()
        self._logged = listing.tables()
        self._is_extract = any(each.first > 1 for each in self._stretches)
        is_stated = (period.start, period.end) != (None, None)
        start, end = period.start or 0, INTEGER_MAX if period.end is None else period.end
        if self._is_extract and not is_stated:
            start, end = self._own_period()
        self._times = range(start, min(end, INTEGER_MAX if as_of is None else as_of))
        # A period selects rounds that ended, so an export of one need not reach the head entries.
        self._needs_heads = not (is_stated or self._is_extract)
        self._needs_gaps = self._is_extract and not is_stated
        self._excused = 0  # Signed rounds that the record lacks, and does not claim to have.
        self._faults = 0

    def _own_period(self) -> tuple[int, int]:
        """Return the shortest period that an extract can have been exported for.

        A table's last round does not count, since it may have ended after the period.
        """
        firsts = [each.first_end for each in self._stretches if each.first_end is not None]
        lasts = [each.last_end_but_one or 0 for each in self._stretches]
        return min(firsts, default=0) + 1, max(lasts)

    def findings(self) -> Iterator[Remark]:
        by_table: defaultdict[str, list[Stretch]] = defaultdict(list)
        for stretch in self._stretches:
            by_table[stretch.table].append(stretch)
        for table in self._logged:
            for seqs in _gaps_in(own := by_table.get(table, [])):
                if lacking := self._demanded(table, seqs, is_present=bool(own)):
                    self._faults += 1
                    yield self._finding(table, seqs, lacking, is_present=bool(own))
        newest = max(self._logged.values(), default=0)
        for each in self._stretches:
            since = each.unsigned_since
            if each.is_timed and since is not None and since < newest - LAG_MS_MAX:
                detail = (
                    f"the signed log lacks {counted(each.unsigned, 'round')} since "
                    f"{_UTC.show(since)} UTC, though it goes on to {_UTC.show(newest)}"
                )
                yield Finding("unsigned", detail, each.table)

    def notes(self, log: str) -> Iterator[Note]:
        """Say how far the log vouches for the record. Call it after `findings`."""
        said = f"{counted(sum(each.confirmed for each in self._stretches), 'round')} confirmed"
        if newer := [each for each in self._stretches if each.unsigned]:
            since = _UTC.show(min(each.unsigned_since or 0 for each in newer))
            said += f", and {sum(each.unsigned for each in newer):,} not signed, since {since} UTC"
        if self._excused:
            reach = "" if self._faults else f", {self._reach()}"
            left_out = f"{counted(self._excused, 'signed round')} left out{reach}"
            yield Note("log_left_out", f"it is only a part of the signed log: {left_out}")
        yield Note("signed_log", f"checked against {log}: {said}")

    def _reach(self) -> str:
        start, end = self._times.start, self._times.stop
        if self._scope == "rounds" or start >= end:
            return "and nothing shows that it is complete for any period"
        whose = "its own tables" if self._scope == "tables" else "every table"
        period = Period(start or None, end if end < INTEGER_MAX else None)
        when = "" if period == _UTC else f" {period}"
        return f"and it is complete for {whose}{when}"

    def _demanded(self, table: str, seqs: range, *, is_present: bool) -> Lacking | None:
        if not (lacking := self._listing.between(table, seqs)):
            return None
        demanded = None
        if self._scope == "all" or (self._scope == "tables" and is_present):
            is_inside = self._needs_gaps and seqs.start > 1 and seqs.stop < INTEGER_MAX
            times = range(INTEGER_MAX) if is_inside else self._times
            demanded = self._listing.between(table, seqs, times, heads=self._needs_heads)
        self._excused += lacking.rounds - (demanded.rounds if demanded else 0)
        return demanded

    def _finding(self, table: str, seqs: range, lacking: Lacking, *, is_present: bool) -> Finding:
        what = counted(lacking.rounds, "more round") if lacking.rounds else "more events"
        if not is_present:
            fault, cure = "the record lacks this table", "of some tables, give --log-scope tables"
        elif seqs.stop == INTEGER_MAX:
            fault, cure = "the record is cut", f"older, give --as-of {_UTC.iso(lacking.time)}"
        else:
            fault, cure = "the record has a gap", "of one player, give --log-scope rounds"
        detail = f"{fault}: the signed log has {what} (if the export is {cure})"
        return Absence("missing", detail, table, lacking.first_round, lacking.seq)


def _gaps_in(stretches: list[Stretch]) -> Iterator[range]:
    """Yield the ranges of `seq` that no stretch covers. Stretches are sorted, but may overlap."""
    start = 0
    for stretch in stretches:
        if stretch.first > start:
            yield range(start, stretch.first)
        start = max(start, stretch.last + 1)
    yield range(start, INTEGER_MAX)
