"""Child processes that never outlive their parent."""

import ctypes
import os
import signal
import sys

_SET_PARENT_DEATH_SIGNAL = 1
_parent = os.getpid()


def die_with_parent() -> None:
    """On Linux, have this child killed when the thread that started it ends, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if os.getppid() != _parent:  # It died just after the fork, so that signal will not come.
            os._exit(1)


def _note_parent() -> None:
    global _parent
    _parent = os.getpid()


os.register_at_fork(before=_note_parent)
