"""Verifying on several cores. Tables share nothing, so each belongs to one process."""

import gc
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import orjson

from blackjack.audit.checks import Checks
from blackjack.audit.verdict import Counts, Head, Remark
from blackjack.audit.verify import Auditor, VerdictBuilder
from blackjack.common.errors import CannotRun
from blackjack.common.processes import follow_the_parent
from blackjack.record.lines import NumberedLine
from blackjack.record.stored import as_stored

if TYPE_CHECKING:
    from blackjack.record.archive.manifest import Part
    from blackjack.record.archive.reader import Archive

# A smaller record is verified sooner than other processes would start.
SMALL_RECORD_BYTES = 8_000_000
SMALL_ARCHIVE_EVENTS = 20_000  # So is a smaller archive.
BATCHES_AHEAD_MAX = 8  # So many batches may wait for each process, which evens out their loads.

Batch = list[NumberedLine]
_Turn = dict[int, Callable[[], list[Remark]]]  # Work for some of the processes, by their number.


def verify_batches(
    batches: Iterable[Batch],
    builder: VerdictBuilder,
    checks: Checks,
    jobs: int,
    *,
    is_whole: bool,
) -> None:
    """Verify the batches, in several processes if there are many.

    An empty batch means that the source is waiting, so all that was found is reported then.
    """
    rest = iter(batches)
    start, is_large = _start_of(rest) if jobs > 1 else (deque(), False)
    batches = chain((start.popleft() for _ in range(len(start))), rest)
    if is_large:
        _share_out(_shared_batches(batches, jobs), builder, checks, jobs, is_whole)
        return
    auditor = Auditor(checks.heads, checks.log_check)
    for batch in batches:
        builder.take(auditor.take(batch))
    builder.take_totals(*auditor.finish(is_whole=is_whole))


def verify_archive(archive: "Archive", builder: VerdictBuilder, checks: Checks, jobs: int) -> None:
    """Verify an archive. Each process reads the segments, and rebuilds its own tables' lines."""
    if jobs > 1 and archive.manifest.events > SMALL_ARCHIVE_EVENTS:
        _share_out(_shared_segments(archive, jobs), builder, checks, jobs, True)
    else:
        verify_batches(archive.batches(), builder, checks, 1, is_whole=True)


def _start_of(batches: Iterator[Batch]) -> tuple[deque[Batch], bool]:
    start: deque[Batch] = deque()
    size = 0
    for batch in batches:
        start.append(batch)
        size += sum(len(line) + 100 for _, line in batch)  # Each line has its overhead.
        if size > SMALL_RECORD_BYTES or not batch:
            break
    return start, size > SMALL_RECORD_BYTES


def _share_out(
    turns: Iterable[_Turn], builder: VerdictBuilder, checks: Checks, jobs: int, is_whole: bool
) -> None:
    context = multiprocessing.get_context("spawn")  # A fork would copy Kafka's connections.
    settings = (checks, gc.get_threshold())
    ahead: deque[Future[list[Remark]]] = deque()
    started: set[int] = set()
    with ExitStack() as stack:
        pools = [ProcessPoolExecutor(1, context, _begin, settings) for _ in range(jobs)]
        for pool in pools:
            stack.callback(pool.shutdown, cancel_futures=True)
        try:
            for turn in turns:
                ahead += (pools[number].submit(work) for number, work in turn.items())
                started.update(turn)
                while len(ahead) > (BATCHES_AHEAD_MAX * jobs if turn else 0):
                    builder.take(ahead.popleft().result())
            ends = [pools[number].submit(_finish, is_whole) for number in sorted(started)]
            for taken in ahead:
                builder.take(taken.result())
            for end in ends:
                builder.take_totals(*end.result())
        except BrokenProcessPool:
            raise CannotRun("A verifying process was killed. Try again with --jobs 1.") from None


def _shared_batches(batches: Iterable[Batch], jobs: int) -> Iterator[_Turn]:
    owners: dict[str, int] = {}
    for batch in batches:
        shares: dict[int, Batch] = {}
        for numbered in batch:
            table = _table_of(numbered[1])
            owner = owners.get(table) if type(table) is str else 0
            # The rotation shifts on each pass, since busy tables may come at regular intervals.
            if owner is None:
                owner = owners[table] = (len(owners) + (len(owners) // jobs).bit_count()) % jobs
            shares.setdefault(owner, []).append(numbered)
        yield {owner: partial(_take, share) for owner, share in sorted(shares.items())}


def _table_of(line: bytes) -> Any:
    try:
        event = orjson.loads(line)
        return (event if type(event) is dict and "type" in event else as_stored(line)[0])["table"]
    except (ValueError, KeyError):
        return None


def _shared_segments(archive: "Archive", jobs: int) -> Iterator[_Turn]:
    """Share out the tables evenly, by the number of events that the index gives for each."""
    loads, owners = [0] * jobs, dict[str, int]()
    for table, entry in sorted(archive.entries().items(), key=lambda each: -each[1].seq):
        owners[table] = owner = loads.index(min(loads))
        loads[owner] += entry.seq
    busy = [number for number in range(jobs) if loads[number] or not number]
    yield {number: partial(_own, archive, owners, number) for number in busy}
    for part in archive.segments():
        yield dict.fromkeys(busy, partial(_take_segment, part))


# Each worker process has its own copy of these.
_auditor = Auditor()
_runs_of: Callable[["Part"], Iterator[tuple[str, Batch]]]


def _begin(checks: Checks, gc_threshold: tuple[int, int, int]) -> None:
    global _auditor
    gc.set_threshold(*gc_threshold)
    _auditor = Auditor(checks.heads, checks.log_check)
    follow_the_parent()


def _take(batch: Batch) -> list[Remark]:
    return _auditor.take(batch)


def _own(archive: "Archive", owners: dict[str, int], number: int) -> list[Remark]:
    """Choose this process's tables. The first process takes any that a forged index omits."""
    global _runs_of
    _runs_of = partial(archive.runs_of, is_wanted=lambda table: owners.get(table, 0) == number)
    return []


def _take_segment(part: "Part") -> list[Remark]:
    return _auditor.take(line for _, run in _runs_of(part) for line in run)


def _finish(is_whole: bool) -> tuple[list[Remark], Counts, list[Head]]:
    return _auditor.finish(is_whole=is_whole)
