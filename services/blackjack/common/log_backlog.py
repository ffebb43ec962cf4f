"""Log lines that wait for a slow reader, up to a bound. Past it they are counted and dropped."""

import atexit
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

BACKLOG_BYTES_MAX = 16_777_216  # Some 80,000 lines: several seconds at full load.
EXIT_SECONDS_MAX = 2  # For the last lines.


class Backlog:
    """`dropped` renders the line that stands in for so many."""

    def __init__(self, write: Callable[[bytes], None], dropped: Callable[[int], bytes]) -> None:
        self._write, self._render_dropped = write, dropped
        self._waiting: deque[bytes] = deque()
        self._size = self._dropped = 0
        self._is_exiting = False
        self._changed = threading.Condition()  # Re-entrant, for a finalizer that logs.
        threading.Thread(target=self._drain, name="log", daemon=True).start()
        atexit.register(self._flush)

    def put(self, data: bytes) -> None:
        if self._is_exiting:  # The thread may be frozen by now, with any lock in its hands.
            if not self._size:
                self._write(data)
            return
        with self._changed:
            if self._size >= BACKLOG_BYTES_MAX:
                self._dropped += data.count(b"\n")
            else:
                self._append(data)

    def _append(self, data: bytes) -> None:
        self._waiting.append(data)
        self._size += len(data)
        self._changed.notify_all()

    def _drain(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                # All in one write: after each, this thread must wait for its turn at the GIL.
                data = b"".join([self._waiting.popleft() for _ in range(len(self._waiting))])
            with suppress(OSError):  # A full disk or a closed pipe must not stop the game.
                self._write(data)
            with self._changed:
                self._size -= len(data)
                if dropped := self._dropped:
                    self._dropped = 0
                    self._append(self._render_dropped(dropped))
                self._changed.notify_all()

    def _flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._size, EXIT_SECONDS_MAX)
            self._is_exiting = True
