"""Verifying a record, alone or in the same pass that reads it for a report or a round."""

from collections.abc import Callable, Iterable, Iterator

from blackjack.audit.checks import Checks, Witness
from blackjack.audit.parallel import Batch, verify_batches
from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import Report, SummingUp
from blackjack.common.processes import cores
from blackjack.log.events import read_events, sound_events
from blackjack.log.period import Period
from blackjack.log.repeats import Repeats
from blackjack.log.search import FoundRound, RoundSearch, Wanted, find_round
from blackjack.log.source import EventSource
from blackjack.log.wrapping import recognised
from blackjack_contracts.fields import Json


def verify_record(
    batches: Iterable[Batch],
    checks: Checks,
    *,
    period: Period | None = None,
    report: Report | None = None,
    jobs: int | None = None,
    is_whole: bool = True,
) -> Verdict:
    """Unless the record `is_whole`, a command's last events may be still to come."""
    summing = SummingUp(report, checks.heads, strict=checks.strict, period=period)
    batches = recognised(batches)
    if checks.witness:
        batches = _witnessed(batches, checks.witness, summing)
    verify_batches(batches, summing, checks.heads, jobs or cores(), is_whole=is_whole)
    return summing.verdict()


def read_verified(
    record: EventSource,
    take: Callable[[Json, bytes], None],
    checks: Checks = Checks(),  # noqa: B008  (It is frozen.)
    period: Period | None = None,
) -> Verdict:
    """`take` gets each event once. A strict check asks only for the `period` to be whole."""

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
) -> tuple[FoundRound, Verdict | None]:
    """The round, and if there are `checks` the verdict on the whole record."""
    if not checks:
        return find_round(record.lines(), wanted), None
    search = RoundSearch(wanted)
    verdict = read_verified(record, search.take, checks)
    return search.finish(), verdict


def _witnessed(batches: Iterable[Batch], witness: Witness, summing: SummingUp) -> Iterator[Batch]:
    repeats = Repeats()
    for batch in batches:
        for event, line in sound_events(batch, repeats):
            summing.find(witness.take(event, line))
        yield batch
    summing.find(witness.finish())
