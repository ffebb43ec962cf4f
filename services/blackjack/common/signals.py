"""Every way to stop becomes one Ctrl-C, and that one is never lost."""

import signal
import sys
from collections.abc import Callable

SOON_SECONDS = 0.05
INSIST_SECONDS = 10.0  # Time enough to clear away. aiokafka swallows a cancellation now and then.


def interrupt_on_any_stop() -> Callable[[], int]:
    """Returns the way to ask which signal came."""
    came: int = signal.SIGINT

    def interrupt(number: int, _: object) -> None:
        nonlocal came
        if number != signal.SIGALRM:  # Nobody is there to press a second time.
            came = number
            signal.setitimer(signal.ITIMER_REAL, INSIST_SECONDS)
        signal.raise_signal(signal.SIGINT)  # To asyncio's handler, while its loop runs.

    def raise_again(ignored: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception in a finaliser or a fork hook, even this one."""
        if ignored.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, SOON_SECONDS)
        else:
            sys.__unraisablehook__(ignored)

    sys.unraisablehook = raise_again
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        signal.signal(number, interrupt)
    return lambda: came
