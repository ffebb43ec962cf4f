"""Stopping a process: no signal is lost, and no stuck thread can keep the process alive."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SOON_SECONDS = 0.05
INSIST_SECONDS = 10.0  # Time enough to clear away. aiokafka swallows a cancellation now and then.
STOP_SECONDS_MAX = 12.0  # For a clean stop. The manual promises an exit within 15 seconds.
LAST_LINE_SECONDS = 0.5  # For the log's last line, since standard error may be stuck too.

STOPPED_EARLY = "The command was stopped before it had finished. Run it again to continue."

_drafts: set[Path] = set()


def on_stop(stop: Callable[[], object]) -> None:
    """Call `stop` in the main thread at SIGTERM or SIGINT, and exit with 2 if stopping hangs.

    An event loop's own handlers would not run while something blocks that loop.
    """

    def handle(*_: object) -> None:
        exit_within(STOP_SECONDS_MAX, 2, _log_forced_stop)
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)


def exit_within(seconds: float, status: int, explain: Callable[[], None] = lambda: None) -> None:
    """End the process if it still runs by then. Python itself would wait for every thread."""
    for timer in (
        threading.Timer(seconds, explain),
        threading.Timer(seconds + LAST_LINE_SECONDS, os._exit, [status]),
    ):
        timer.daemon = True
        timer.start()


def _log_forced_stop() -> None:
    from blackjack.common.logs import log  # Slow to import.

    log.critical("stop_forced", seconds=STOP_SECONDS_MAX)


def interrupt_on_any_stop() -> Callable[[], int]:
    """Treat SIGTERM and SIGHUP as Ctrl-C. Return a function that says which signal came."""
    came: int = signal.SIGINT

    def interrupt(number: int, _: object) -> None:
        nonlocal came
        if number != signal.SIGALRM:  # Nobody is there to press a second time.
            came = number
            signal.setitimer(signal.ITIMER_REAL, INSIST_SECONDS)
        signal.raise_signal(signal.SIGINT)  # To asyncio's handler, while its loop runs.

    def raise_again(ignored: "sys.UnraisableHookArgs") -> None:
        """Interrupt again soon. Python drops any exception in a finaliser or a fork hook."""
        if ignored.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, SOON_SECONDS)
        else:
            sys.__unraisablehook__(ignored)

    sys.unraisablehook = raise_again
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, interrupt)
    return lambda: came


def end_at_any_stop() -> None:
    """Exit at once on a signal, in a command that is safe to cut off.

    An orderly end would wait for a hung store or broker, and a container's first process ignores a
    signal that has no handler.
    """

    def end(*_: object) -> None:
        try:
            os.write(2, f"Error: {STOPPED_EARLY}\n".encode())
        finally:
            os._exit(2)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)


@contextmanager
def removed_at_the_end(draft: Path) -> Iterator[None]:
    """Remove the file after the block, even if a signal that has no handler ends the process."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    unhandled = [number for number in stops if signal.getsignal(number) == signal.SIG_DFL]
    _drafts.add(draft)
    for number in unhandled:
        signal.signal(number, _remove_drafts_and_end)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _remove_drafts_and_end(number: int, _: object) -> None:
    try:
        for draft in list(_drafts):
            draft.unlink(missing_ok=True)
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # A container's first process survives that signal.
