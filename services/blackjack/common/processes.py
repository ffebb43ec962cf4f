"""Work on every core, in processes that never outlive the command."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import resource_tracker

from blackjack.common.errors import CannotRun


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def process_pool(processes: int) -> Iterator[Executor]:
    # Not forked: the parent's progress bar has a thread, whose locks a fork would copy held.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(processes, context, initializer=follow_the_parent)
    try:
        yield pool
    except BrokenProcessPool:
        raise CannotRun("One of the worker processes was killed. Run the command again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """A process that starts here never gets SIGINT or SIGTERM, not even during its imports.

    A terminal and systemd signal every process of a command, and only the parent should answer.
    """
    resource_tracker.ensure_running()  # Its first start would unblock them.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer.
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
