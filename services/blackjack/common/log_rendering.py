"""Log lines as bytes, in which other people's text stays text."""

import json
import re
from collections.abc import Callable
from typing import Any

import orjson
import structlog

from blackjack.common.printable import printable

Line = dict[str, Any]
Renderer = Callable[[list[Line]], bytes]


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
