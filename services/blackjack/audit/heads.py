"""Heads that were kept from an earlier audit, as `verify` printed them."""

import re
from pathlib import Path

import orjson

from blackjack.audit.verdict import FORMAT_VERSION, Head
from blackjack.common.errors import CannotRun
from blackjack.log.lines import lines_in

HEADS_FILE_BYTES_MAX = 64 * 2**20  # Half a million tables.

_HEAD = re.compile(r"(.{1,1280}):([1-9]\d{0,15}):([0-9a-fA-F]{64})", re.DOTALL)


def parse_head(text: str) -> Head | None:
    """From TABLE:SEQ:HASH."""
    found = _HEAD.fullmatch(text)
    return Head(found[1], int(found[2]), found[3].lower()) if found else None


def read_heads(path: Path) -> list[Head]:
    """From the saved output of `verify`, as text or JSON, or from lines of TABLE:SEQ:HASH."""
    lines, size = [], 0
    for number, line in lines_in(path):
        lines.append((number, line))
        if (size := size + len(line) + 1) > HEADS_FILE_BYTES_MAX:
            raise CannotRun(f"{path} is over {HEADS_FILE_BYTES_MAX} bytes: is it the heads?")
    heads = _from_json([line for _, line in lines]) or _from_text(lines, path)
    if not heads:
        raise CannotRun(f"{path} has no heads. Give it the saved output of: blackjack audit verify")
    return heads


def _from_json(lines: list[bytes]) -> list[Head]:
    # --follow writes JSON Lines first, and the document with the heads last.
    start = max((n for n, line in enumerate(lines) if line.startswith(b'{"v"')), default=0)
    try:
        saved = orjson.loads(b"".join(lines[start:]))
        if saved.get("v", 1) > FORMAT_VERSION:
            raise CannotRun("The heads were saved by a later release: upgrade blackjack.")
        listed = saved["heads"]
        heads = [parse_head(f"{each['table']}:{each['seq']}:{each['hash']}") for each in listed]
    except (ValueError, TypeError, KeyError, AttributeError):
        return []
    return [head for head in heads if head] if all(heads) else []


def _from_text(lines: list[tuple[int, bytes]], path: Path) -> list[Head]:
    """A saved report marks its heads. In a bare list every line must be one."""
    if marked := [(number, line[5:]) for number, line in lines if line.startswith(b"head ")]:
        lines = marked
    heads = []
    for number, line in lines:
        if head := parse_head(line.decode(errors="replace")):
            heads.append(head)
        elif not line.startswith(b"#"):
            raise CannotRun(f"Line {number} of {path} is not a head, of the form TABLE:SEQ:HASH.")
    return heads
