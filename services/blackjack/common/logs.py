"""Logs on standard error: JSON lines, or a readable form on a terminal.

The libraries' loggers, warnings and uncaught errors all go through structlog's chain. Tracebacks
hold no local variables, and whatever looks like a key in an error is masked. Logging never raises.
"""

import atexit
import logging
import os
import re
import select
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import structlog
from structlog.processors import NAME_TO_LEVEL, ExceptionRenderer
from structlog.typing import EventDict, ExcInfo

from blackjack.common.log_backlog import Backlog
from blackjack.common.log_rate_limit import Kind, RateLimit
from blackjack.common.log_rendering import Line, Renderer, as_json, text_renderer

CHATTER_LINES_MAX = 3  # In a period, from one place in a library: in an outage they say it all.
MESSAGE_CHARS_MAX = 1000

_STDERR = 2
_KEY_LIKE = re.compile(r"""[0-9a-fA-F]{64,}|\bb'(?:[^'\\\n]|\\.)*'|\bb"(?:[^"\\\n]|\\.)*["]""")

log = structlog.get_logger()
rate_limit = RateLimit()
atexit.register(rate_limit.summarise)


def configure_logs(level: str = "info", form: str = "auto") -> None:
    """`form` is json, text, or auto for text on a terminal."""
    configure_structlog(level, form)
    # Never lower: at debug aiokafka logs records' values, and an aborted one may hold a seed.
    logging.basicConfig(handlers=[_Libraries(logging.WARNING)], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log_error("crashed", "critical", error)
    sys.unraisablehook = lambda lost: log_error("error_ignored", "warning", lost.exc_value)
    threading.excepthook = lambda lost: log_error("error_ignored", "error", lost.exc_value)


def configure_structlog(level: str, form: str) -> None:
    is_terminal = os.isatty(_STDERR)
    _output.least, _output.render = NAME_TO_LEVEL[level], as_json
    if form == "text" or (form == "auto" and is_terminal):
        _output.render = text_renderer(colours=is_terminal and not os.environ.get("NO_COLOR"))
    structlog.configure(
        processors=[rate_limit, ExceptionRenderer(_traceback), _mask, _stamp, _render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _output,
    )


def log_batch(lines: list[Line]) -> None:
    """Lines with their `event` and `level`, in one write. The chain would slow play by a tenth."""
    if kept := [line for line in lines if NAME_TO_LEVEL[line["level"]] >= _output.least]:
        timestamp = _now()
        for line in kept:
            line["timestamp"] = timestamp
        _output.write(_output.render(kept))


def log_error(event: str, level: str, error: BaseException | None) -> None:
    if error:
        kind = Kind(CHATTER_LINES_MAX, type(error).__name__)
        log.log(NAME_TO_LEVEL[level], event, error=repr(error), exc_info=error, rate_limit=kind)


def never_wait() -> None:
    """From now on a thread writes the log, so that a reader who stops reading stops nothing."""

    def dropped(count: int) -> bytes:
        return _render(
            None, "", _stamp(None, "error", {"event": "log_lines_dropped", "count": count})
        )

    _output.put = Backlog(_put, dropped).put


def without_none(fields: Line) -> Line:
    return {name: value for name, value in fields.items() if value is not None}


def _traceback(exc_info: ExcInfo) -> str:
    return "".join(traceback.format_exception(*exc_info))


def _mask(_: object, __: str, line: EventDict) -> EventDict:
    if "exception" in line:
        line["trace"] = _KEY_LIKE.sub("<masked>", line.pop("exception"))
    for name in line.keys() & {"error", "message"}:
        line[name] = _shortened(_KEY_LIKE.sub("<masked>", line[name]))
    return line


def _shortened(text: str) -> str:
    """Without its middle, since a message may be a traceback, whose cause comes last."""
    half = MESSAGE_CHARS_MAX // 2
    return text if len(text) <= MESSAGE_CHARS_MAX else f"{text[:half]} ... {text[-half:]}"


def _stamp(_: object, level: str, line: EventDict) -> EventDict:
    return {"event": line["event"], "level": level, **line, "timestamp": _now()}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _render(_: object, __: str, line: EventDict) -> bytes:
    return _output.render([dict(line)])


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except Exception:
            message = str(record.msg)
        log.log(
            min(record.levelno // 10 * 10, logging.CRITICAL),
            "library_log",
            logger=record.name,
            message=message.strip(),
            exc_info=record.exc_info and record.exc_info[1],
            rate_limit=Kind(CHATTER_LINES_MAX, f"{record.name}:{record.lineno}"),
        )


class _Output:
    """structlog's logger. Its own would raise on a full disk, and deadlock in a finalizer."""

    def __init__(self) -> None:
        self.least = logging.INFO
        self.render: Renderer = as_json
        self.put: Callable[[bytes], None] = _put

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # A full disk or a closed pipe must not stop the game.
            self.put(data)

    info = warning = error = critical = write


def _put(data: bytes) -> None:
    rest = memoryview(data)
    with _writing:
        while rest:
            try:
                rest = rest[os.write(_STDERR, rest) :]
            except BlockingIOError:  # Whoever shares the descriptor made it non-blocking.
                select.select([], [_STDERR], [])


_writing = threading.RLock()
_output = _Output()
