"""Logs on standard error: JSON lines, or a readable form on a terminal.

The libraries' loggers, warnings and uncaught errors all go through structlog's chain. Tracebacks
hold no local variables, and whatever looks like a key in an error is masked. Logging never raises.
"""

import atexit
import logging
import os
import re
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import structlog
from structlog.processors import NAME_TO_LEVEL, ExceptionRenderer
from structlog.typing import EventDict, ExcInfo

from blackjack.common.log_output import STDERR, Line, Output, as_json, text_renderer

PERIOD_SECONDS = 10
KINDS_MAX = 256  # In one period. Beyond it tables are lumped together, so memory is bounded.
CHATTER_LINES_MAX = 3  # In a period, from one place in a library: in an outage they say it all.
MESSAGE_CHARS_MAX = 1000

_KEY_LIKE = re.compile(r"""[0-9a-fA-F]{64,}|\bb'(?:[^'\\\n]|\\.)*'|\bb"(?:[^"\\\n]|\\.)*["]""")

log = structlog.get_logger()


class Kind(NamedTuple):
    """Log lines of one event that are counted together, and how many a period may have."""

    lines_max: int
    reason: str | None = None  # Our own text.
    table: str | None = None  # Anybody's.


@dataclass(slots=True)
class _Tally:
    written: int = 0
    left_out: int = 0
    last_cause: str | None = None


class RateLimit:
    """A structlog processor that limits the lines which have a `rate_limit=Kind(...)`.

    A period begins with its first line. At its end, a summary counts the lines that were left out.
    """

    def __init__(self, seconds: float = PERIOD_SECONDS) -> None:
        self._seconds = seconds
        self._tallies: dict[tuple[str, Kind], _Tally] = {}
        self._lock = threading.RLock()  # A finalizer may log while this thread holds it.

    def __call__(self, _: object, __: str, line: EventDict) -> EventDict:
        kind = line.pop("rate_limit", None)
        if kind and not self.admits(line["event"], kind, line.get("cause")):
            raise structlog.DropEvent
        return line

    def admits(self, event: str, kind: Kind, cause: str | None = None) -> bool:
        with self._lock:
            key = (event, kind)
            if key not in self._tallies and len(self._tallies) >= KINDS_MAX:
                key = (event, kind._replace(table=None))
            tally = self._tallies.get(key) or self._begin(key)
            if tally.written < kind.lines_max:
                tally.written += 1
                return True
            tally.left_out += 1
            tally.last_cause = cause
            return False

    def summarise(self) -> None:
        """End the period."""
        with self._lock:
            tallies, self._tallies = self._tallies, {}
        for (event, kind), tally in tallies.items():
            if tally.left_out:
                about = {"reason": kind.reason, "table": kind.table, "last_cause": tally.last_cause}
                log.warning(
                    "flood_summarised", of=event, count=tally.left_out, **without_none(about)
                )

    def _begin(self, key: tuple[str, Kind]) -> _Tally:
        is_first = not self._tallies
        tally = self._tallies[key] = _Tally()
        if is_first and not sys.is_finalizing():  # Then starting a thread would wait for ever.
            # A thread, so that the summary comes though the flood stops, or the loop is stuck.
            timer = threading.Timer(self._seconds, self.summarise)
            timer.daemon = True
            with suppress(RuntimeError):  # Python is about to shut down.
                timer.start()
        return tally


rate_limit = RateLimit()
atexit.register(rate_limit.summarise)
_output = Output()
_settings = ["info", "auto"]


def configure_logs(level: str = "info", form: str = "auto") -> None:
    """`form` is json, text, or auto for text on a terminal."""
    configure_structlog(level, form)
    # Never lower: at debug aiokafka logs records' values, and an aborted one may hold a seed.
    logging.basicConfig(handlers=[_Libraries(logging.WARNING)], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: log_error("crashed", "critical", error)
    sys.unraisablehook = lambda lost: log_error("error_ignored", "warning", lost.exc_value)
    threading.excepthook = lambda lost: log_error("error_ignored", "error", lost.exc_value)


def settings() -> tuple[str, str]:
    """The arguments with which `configure_logs` makes a child process log as this one does."""
    return _settings[0], _settings[1]


def configure_structlog(level: str, form: str) -> None:
    _settings[:] = level, form
    is_terminal = os.isatty(STDERR)
    _output.least, _output.render = NAME_TO_LEVEL[level], as_json
    if form == "text" or (form == "auto" and is_terminal):
        _output.render = text_renderer(colours=is_terminal and not os.environ.get("NO_COLOR"))
    structlog.configure(
        processors=[rate_limit, ExceptionRenderer(_traceback), _mask, _timestamp, _render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _output,
    )


def log_batch(lines: list[Line]) -> None:
    """Write lines that have their `event` and `level`, all at once.

    They bypass structlog's processors, which would slow play by a tenth.
    """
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
    """Write the log on a thread from now on, so that a stalled reader can't stop the process."""

    def dropped(count: int) -> bytes:
        return _render(
            None, "", _timestamp(None, "error", {"event": "log_lines_dropped", "count": count})
        )

    _output.write_in_background(dropped)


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
    """Cut out a long text's middle. A message may be a traceback, whose cause comes last."""
    half = MESSAGE_CHARS_MAX // 2
    return text if len(text) <= MESSAGE_CHARS_MAX else f"{text[:half]} ... {text[-half:]}"


def _timestamp(_: object, level: str, line: EventDict) -> EventDict:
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
