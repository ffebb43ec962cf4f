"""Logs on standard error: JSON lines, or a readable form on a terminal.

structlog, the libraries' loggers, warnings and uncaught errors all end in `write`, which never
raises. Tracebacks hold no local variables, and whatever looks like a key in them is masked.
"""

import atexit
import json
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
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict

from blackjack.common.log_backlog import Backlog
from blackjack.common.log_rate_limit import Line, RateLimit
from blackjack.common.printable import printable

CHATTER_LINES_MAX = 3  # In a period, from one place in a library: in an outage they say it all.
MESSAGE_CHARS_MAX = 1000
LEVELS = {"debug": 10, "info": 20, "warning": 30, "error": 40, "critical": 50}

_STDERR = 2
_REPETITIVE = {"kafka_unavailable"}
_KEY_LIKE = re.compile(r"""[0-9a-fA-F]{64,}|\bb'(?:[^'\\\n]|\\.)*'|\bb"(?:[^"\\\n]|\\.)*["]""")


def configure_logs(level: str = "info", form: str = "auto") -> None:
    """`form` is json, text, or auto for text on a terminal."""
    is_terminal = os.isatty(_STDERR)
    _sink.least = LEVELS[level]
    _sink.render = _as_json
    if form == "text" or (form == "auto" and is_terminal):
        _sink.render = _text_renderer(colours=is_terminal and not os.environ.get("NO_COLOR"))
    structlog.configure(
        processors=[_from_structlog], wrapper_class=structlog.make_filtering_bound_logger(0)
    )
    # Never lower: at debug aiokafka logs records' values, and an aborted one may hold a seed.
    logging.basicConfig(handlers=[_Libraries(logging.WARNING)], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log_error("crashed", "critical", error)
    sys.unraisablehook = lambda lost: log_error("error_ignored", "warning", lost.exc_value)
    threading.excepthook = lambda lost: log_error("error_ignored", "error", lost.exc_value)


def never_wait() -> None:
    """From now on a thread writes the log, so that a reader who stops reading stops nothing."""
    _sink.put = Backlog(_put, _dropped).put


def _dropped(count: int) -> bytes:
    line = {"event": "log_lines_dropped", "level": "error", "count": count, "timestamp": _now()}
    return _sink.render([line])


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def adopt(library: str) -> logging.Logger:
    """The logger of a library that gives itself a handler on import, made like any other's."""
    logger = logging.getLogger(library)
    logger.handlers.clear()
    logger.setLevel(logging.NOTSET)
    logger.propagate = True
    return logger


def write(lines: list[Line]) -> None:
    """Stamp the lines, each of which has `event` and `level`, and write them in one go."""
    with suppress(Exception):  # A full disk or a closed pipe must not stop the game.
        if kept := [line for line in lines if LEVELS[line["level"]] >= _sink.least]:
            timestamp = _now()
            for line in kept:
                line["timestamp"] = timestamp
            _sink.put(_sink.render(kept))


def log_error(event: str, level: str, error: BaseException | None) -> None:
    if error and floods.admits(CHATTER_LINES_MAX, event, type(error).__name__):
        write([{"event": event, "level": level, "error": told(error), "trace": trace_of(error)}])


def told(error: BaseException) -> str:
    return _shortened(_masked(repr(error)))


def trace_of(error: BaseException) -> str:
    return _masked("".join(traceback.format_exception(error)))


def _shortened(text: str) -> str:
    """Without its middle, since a message may be a traceback, whose cause comes last."""
    half = MESSAGE_CHARS_MAX // 2
    return text if len(text) <= MESSAGE_CHARS_MAX else f"{text[:half]} ... {text[-half:]}"


def _masked(text: str) -> str:
    return _KEY_LIKE.sub("<masked>", text)


def _from_structlog(_: object, level: str, fields: EventDict) -> Any:
    event, error = fields.pop("event"), fields.pop("exc_info", None)
    line = {"event": event, "level": level if level in LEVELS else "error", **fields}
    if error := sys.exception() if error is True else error:
        line["trace"] = trace_of(error)
    if event not in _REPETITIVE or floods.admits(CHATTER_LINES_MAX, event, None):
        write([line])
    raise structlog.DropEvent


class _Libraries(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not floods.admits(CHATTER_LINES_MAX, "library_log", f"{record.name}:{record.lineno}"):
            return
        try:
            message = record.getMessage()
        except Exception:
            message = str(record.msg)
        level = record.levelname.lower()
        line = {
            "event": "library_log",
            "level": level if level in LEVELS else "error",
            "logger": record.name,
            "message": _shortened(_masked(message).strip()),
        }
        if record.exc_info and record.exc_info[1]:
            line["trace"] = trace_of(record.exc_info[1])
        write([line])


def _as_json(lines: list[Line]) -> bytes:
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


def _text_renderer(*, colours: bool) -> Callable[[list[Line]], bytes]:
    console = structlog.dev.ConsoleRenderer(colors=colours, sort_keys=False, pad_event_to=20)

    def as_text(line: Line) -> str:
        trace = line.pop("trace", "")
        safe = {key: printable(v) if isinstance(v, str) else v for key, v in line.items()}
        rest = [f"    {printable(row)}" for row in trace.splitlines()]
        return "\n".join([console(None, "", safe), *rest, ""])

    return lambda lines: "".join(map(as_text, lines)).encode()


class _Sink:
    def __init__(self) -> None:
        self.least = LEVELS["info"]
        self.render: Callable[[list[Line]], bytes] = _as_json
        self.put: Callable[[bytes], None] = _put


def _put(data: bytes) -> None:
    rest = memoryview(data)
    with _writing:
        while rest:
            try:
                rest = rest[os.write(_STDERR, rest) :]
            except BlockingIOError:  # Whoever shares the descriptor made it non-blocking.
                select.select([], [_STDERR], [])


_writing = threading.RLock()
_sink = _Sink()
floods = RateLimit(write)
atexit.register(floods.summarise)
