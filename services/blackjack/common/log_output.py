"""How log lines become bytes and reach standard error. Other people's text stays text."""

import atexit
import json
import logging
import os
import re
import select
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
import structlog

from blackjack.common.wording import printable

STDERR = 2

_writing = threading.RLock()

Line = dict[str, Any]
Renderer = Callable[[list[Line]], bytes]


BACKLOG_BYTES_MAX = 16_777_216  # Some 80,000 lines: several seconds at full load.
EXIT_SECONDS_MAX = 2  # For the last lines.


def as_json(lines: list[Line]) -> bytes:
    data = bytearray()  # Not a list to join, since each of orjson's results reserves 4 KB.
    try:
        for line in lines:
            data += orjson.dumps(line, str, orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # A lone surrogate, as in a file name that isn't UTF-8.
        return "".join(json.dumps(line, default=str) + "\n" for line in lines).encode()
    if data.isascii():
        return bytes(data)
    # JSON allows direction marks and C1 controls as they are, but people `tail` these lines.
    return re.sub(r"[^\x00-\x7f]", _escaped_if_unprintable, data.decode()).encode()


def _escaped_if_unprintable(found: re.Match[str]) -> str:
    return found[0] if found[0].isprintable() else json.dumps(found[0])[1:-1]


def text_renderer(*, colours: bool) -> Renderer:
    console = structlog.dev.ConsoleRenderer(colors=colours, sort_keys=False, pad_event_to=20)

    def as_text(line: Line) -> str:
        trace = line.pop("trace", "")
        safe = {key: printable(v) if isinstance(v, str) else v for key, v in line.items()}
        rest = [f"    {printable(row)}" for row in trace.splitlines()]
        return "\n".join([console(None, "", safe), *rest, ""])

    return lambda lines: "".join(map(as_text, lines)).encode()


class _Backlog:
    """Lines that wait for a slow reader, up to a bound. Past it they are counted and dropped.

    `dropped` renders the line that reports their count.
    """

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


class Output:
    """The logger that structlog writes to.

    structlog's own logger raises on a full disk, and deadlocks if it is called from a finalizer.
    """

    def __init__(self) -> None:
        self.least = logging.INFO
        self.render: Renderer = as_json
        self.put: Callable[[bytes], None] = _put

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # A full disk or a closed pipe must not stop the game.
            self.put(data)

    info = warning = error = critical = write

    def write_in_background(self, dropped: Callable[[int], bytes]) -> None:
        self.put = _Backlog(_put, dropped).put


def _put(data: bytes) -> None:
    rest = memoryview(data)
    with _writing:
        while rest:
            try:
                rest = rest[os.write(STDERR, rest) :]
            except BlockingIOError:  # Whoever shares the descriptor made it non-blocking.
                select.select([], [STDERR], [])
