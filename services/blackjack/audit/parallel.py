"""Verifying on several cores. Tables share nothing, so each belongs to one process."""

import gc
import multiprocessing
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from itertools import chain

import orjson

from blackjack.audit.verdict import Counts, Head, Remark
from blackjack.audit.verify import Auditor, SummingUp
from blackjack.common.errors import CannotRun
from blackjack.common.processes import follow_the_parent
from blackjack.log.lines import NumberedLine

SMALL_RECORD_BYTES = 8_000_000  # Verified sooner than other processes would start.
BATCHES_AHEAD_MAX = 8  # For each process: enough to even out their loads.

Batch = list[NumberedLine]


def verify_batches(
    batches: Iterable[Batch],
    summing: SummingUp,
    heads: Sequence[Head],
    jobs: int,
    *,
    is_whole: bool,
) -> None:
    """An empty batch means that the source is waiting, so all that was found is reported then."""
    rest = iter(batches)
    start, is_large = _start_of(rest) if jobs > 1 else (deque(), False)
    batches = chain((start.popleft() for _ in range(len(start))), rest)
    if is_large:
        try:
            _share_out(batches, summing, heads, jobs, is_whole)
        except BrokenProcessPool:
            raise CannotRun("A verifying process was killed. Try again with --jobs 1.") from None
        return
    auditor = Auditor(heads)
    for batch in batches:
        summing.hear(auditor.take(batch))
    summing.add(*auditor.finish(is_whole=is_whole))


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
    batches: Iterable[Batch], summing: SummingUp, heads: Sequence[Head], jobs: int, is_whole: bool
) -> None:
    context = multiprocessing.get_context("spawn")  # A fork would copy Kafka's connections.
    settings = (heads, gc.get_threshold())
    owners: dict[str, int] = {}
    ahead: deque[Future[list[Remark]]] = deque()
    with ExitStack() as stack:
        pools = [ProcessPoolExecutor(1, context, _begin, settings) for _ in range(jobs)]
        for pool in pools:
            stack.callback(pool.shutdown, cancel_futures=True)
        for batch in batches:
            for pool, share in zip(pools, _shares(batch, owners, jobs), strict=True):
                if share:
                    ahead.append(pool.submit(_take, share))
            while len(ahead) > (BATCHES_AHEAD_MAX * jobs if batch else 0):
                summing.hear(ahead.popleft().result())
        for taken in ahead:
            summing.hear(taken.result())
        for pool in pools[: max(1, len(owners))]:  # The others were never started.
            summing.add(*pool.submit(_finish, is_whole).result())


def _shares(batch: Batch, owners: dict[str, int], jobs: int) -> list[Batch]:
    shares: list[Batch] = [[] for _ in range(jobs)]
    for numbered in batch:
        try:
            table = orjson.loads(numbered[1])["table"]
            owner = owners.get(table) if type(table) is str else 0
            if owner is None:  # In turns that shift, since busy tables may come at regular steps.
                owner = owners[table] = (len(owners) + (len(owners) // jobs).bit_count()) % jobs
        except (ValueError, TypeError, KeyError):
            owner = 0
        shares[owner].append(numbered)
    return shares


_auditor = Auditor()  # In each of the other processes, its own.


def _begin(heads: Sequence[Head], gc_threshold: tuple[int, int, int]) -> None:
    global _auditor
    gc.set_threshold(*gc_threshold)
    _auditor = Auditor(heads)
    follow_the_parent()


def _take(batch: Batch) -> list[Remark]:
    return _auditor.take(batch)


def _finish(is_whole: bool) -> tuple[list[Remark], Counts, list[Head]]:
    return _auditor.finish(is_whole=is_whole)
