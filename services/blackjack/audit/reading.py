"""Verifying a record, alone or in the same pass that reads it for a report or a round."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from blackjack.audit.checks import Checks
from blackjack.audit.parallel import Batch, verify_archive, verify_batches
from blackjack.audit.seeds import SeedSightings
from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import Report, VerdictBuilder
from blackjack.common.errors import CannotRun
from blackjack.common.processes import cores
from blackjack.record.events import read_events
from blackjack.record.period import Period
from blackjack.record.repeats import Repeats
from blackjack.record.search import FoundRound, RoundSearch, Wanted, find_round
from blackjack.record.source import EventSource
from blackjack.record.stored import recognised
from blackjack_contracts.fields import Json

if TYPE_CHECKING:
    from blackjack.record.archive.reader import Archive


def verify_record(
    record: "Iterable[Batch] | Archive",
    checks: Checks,
    *,
    period: Period | None = None,
    report: Report | None = None,
    jobs: int | None = None,
    is_whole: bool = True,
) -> Verdict:
    """Verify a record. Unless it `is_whole`, a command's last events may be still to come."""
    builder = VerdictBuilder(report, checks, period)
    if isinstance(record, Iterable):
        verify_batches(recognised(record), builder, checks, jobs or cores(), is_whole=is_whole)
    else:
        verify_archive(record, builder, checks, jobs or cores())
    if checks.log_check:
        builder.conclude_log_check(checks.log_check, is_whole=is_whole)
    verdict = builder.verdict()
    if verdict.result == "unreadable" and (line := verdict.unreadable):
        raise CannotRun(
            f"Line {line.line} of the record is {line.detail}, so the record could not be "
            "verified. Export it again, or remove the line if a tool added it."
        )
    return verdict


def read_verified(
    record: EventSource,
    take: Callable[[Json, bytes], None],
    checks: Checks,
    period: Period | None = None,
) -> Verdict:
    """Verify a record, and give `take` each event once. A gap outside `period` is no fault."""

    def batches() -> Iterator[Batch]:
        repeats = Repeats()
        for batch in recognised(record.batches()):
            for event, line in read_events(batch, repeats=repeats):
                take(event, line)
            if batch:
                yield batch

    return verify_record(batches(), checks, period=period)


def find_verified(
    record: EventSource, wanted: Wanted, checks: Checks
) -> tuple[FoundRound, Verdict]:
    """Return the wanted round, and the verdict on the rest of the record.

    If any `checks` are asked for, the whole record is verified. Otherwise it is only searched for
    another use of the round's seed.
    """
    seeds, search = SeedSightings(), RoundSearch(wanted)

    def take(event: Json, line: bytes) -> None:
        seeds.take(event)
        search.take(event, line)

    if checks.are_asked_for:
        verdict = read_verified(record, take, checks)
        found = search.finish()
    else:
        verdict, found = Verdict(), find_round(seeds.watching(record.lines()), wanted)
    if (reuse := seeds.reuse_by(found.round)) and reuse not in verdict.findings:
        verdict.findings.append(reuse)
        verdict.counts.findings += 1
    return found, verdict
