"""Heads that were kept from an earlier audit.

A head that is overlooked is a check that silently passes. So every head in a file is read, and a
file is refused if any other part of it looks like a piece of a head.
"""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from blackjack.audit.verdict import FORMAT_VERSION, Finding, Head
from blackjack.common.errors import CannotRun
from blackjack.common.text import decoder_for
from blackjack.common.wording import printable

HEADS_FILE_BYTES_MAX = 64 * 2**20  # This is enough for half a million tables.

_HEAD = re.compile(r"(.{1,1280}):([1-9]\d{0,15}):([0-9a-fA-F]{64})", re.DOTALL)
# The :SEQ:HASH that ends a head. A mail program or an editor may break its line anywhere.
_ENDING = re.compile(r":\n?[1-9](?:\n?\d){0,15}\n?:(?:\n?[0-9a-fA-F]){64}(?!\S)")
_PREFIX = re.compile(r"head\s")
_NOT_A_NAME = re.compile(r"(?i:head)\s|^(?:[-*>#•]|FAULT|note)\s")
# This matches a name that was not UTF-8, or that is joined to another head.
_DAMAGED_NAME = re.compile(r"\ufffd|:\d+:[0-9a-fA-F]{40}")
_PIECE = re.compile(r'^head\b|:\d+:[0-9a-f]{4}|[0-9a-f]{40}|"hash"', re.IGNORECASE)
_REMARKS = ("FAULT ", "note  ")  # These lines of verify's output may quote other hashes.
_SUMMARY = re.compile(r"^(?:head\s|Events: \d)", re.MULTILINE)
_JSON_START = re.compile(r'\s*(?=[{\[]\s*["{])')
_TEXT_FORM = "can't be read as a head. Put each on a line of its own, in UTF-8: head TABLE:SEQ:HASH"
_JSON_FORM = (
    "begins a JSON document that has no valid heads. Give the output of 'audit verify "
    "--json' or 'audit report --json'"
)


class _Unreadable(Exception):
    def __init__(self, position: int, cause: str = _TEXT_FORM) -> None:
        self.position, self.cause = position, cause


class HeadSearch:
    """Looks for kept heads among events that are copied and not verified."""

    def __init__(self, heads: Iterable[Head]) -> None:
        self._heads = list(heads)
        self._found: dict[tuple[str, int], str | None] = {
            (printable(head.table), head.seq): None for head in self._heads
        }

    def take(self, event: dict[str, Any], line: bytes) -> None:
        table, seq, found = printable(event["table"]), event.get("seq", 0), self._found
        if (table, seq) in found:
            found[table, seq] = sha256(line).hexdigest()
        if found.get((table, seq - 1), "") is None:  # An extract may begin just after a head.
            found[table, seq - 1] = event["prev"]

    def findings(self) -> list[Finding]:
        findings = []
        for head in self._heads:
            if (found := self._found[printable(head.table), head.seq]) != head.hash:
                fault = "has another event at" if found else "lacks"
                findings.append(Finding("head", f"the record {fault} the head {head}", head.table))
        return findings


def parse_head(text: str) -> Head | None:
    """Parse TABLE:SEQ:HASH. Return None if the text has another form."""
    found = _HEAD.fullmatch(text)
    return Head(found[1], int(found[2]), found[3].lower()) if found else None


def read_heads(path: Path) -> list[Head]:
    """Read saved outputs of `verify` or `report --json`, or lines of TABLE:SEQ:HASH."""
    text = _text_of(path)
    try:
        heads, end = _from_json(text)
        heads += _from_text(text, end)
    except _Unreadable as error:
        line = text.count("\n", 0, error.position) + 1
        raise CannotRun(f"Line {line} of {path} {error.cause}") from None
    if not heads:
        raise CannotRun(f"{path} has no heads. Give it the saved output of: blackjack audit verify")
    return list(dict.fromkeys(heads))


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(HEADS_FILE_BYTES_MAX + 1)
    if len(data) > HEADS_FILE_BYTES_MAX:
        raise CannotRun(
            f"{path} is over {HEADS_FILE_BYTES_MAX} bytes, which is too large for a file of "
            "heads. Check the file's name."
        )
    lines = decoder_for(data, "replace").decode(data, final=True).split("\n")
    return "\n".join(line.strip(" \t\x1a\ufeff") for line in lines)


def _from_json(text: str) -> tuple[list[Head], int]:
    """Return the heads in the JSON documents that begin the text, and where those end."""
    heads: list[Head] = []
    end = 0
    while space := _JSON_START.match(text, end):
        try:
            document, end = json.JSONDecoder().raw_decode(text, space.end())
            for each in _entries_of(document):
                if not (head := parse_head(f"{each['table']}:{each['seq']}:{each['hash']}")):
                    raise _Unreadable(space.end(), _JSON_FORM)
                heads.append(head)
        except json.JSONDecodeError as error:
            raise _Unreadable(error.pos, f"is not valid JSON: {error.msg}") from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise _Unreadable(space.end(), _JSON_FORM) from None
    return heads, end


def _entries_of(document: Any) -> Any:
    if isinstance(document, list):
        return document
    if document.get("v", 1) > FORMAT_VERSION:
        raise CannotRun("The heads were saved by a later release: upgrade blackjack.")
    if document.keys() in ({"v", "finding"}, {"v", "note"}):  # --follow prints these first.
        return []
    return document.get("verification", document).get("heads", [document])


def _from_text(text: str, start: int) -> Iterator[Head]:
    is_bare_list = not _SUMMARY.search(text, start)
    for ending in _ENDING.finditer(text, start):
        *others, name = text[start : ending.start()].lstrip(" \t").split("\n")
        if others and others[-1] == "head":
            others.pop()
        elif prefix := _PREFIX.match(name):
            name = name[prefix.end() :]
        elif _NOT_A_NAME.search(name):
            name = ""
        _check_no_head_in(others, start, is_bare_list)
        if _DAMAGED_NAME.search(name) or not (
            head := parse_head(name + ending[0].replace("\n", ""))
        ):
            raise _Unreadable(ending.start())
        yield head
        start = ending.end()
    _check_no_head_in(text[start:].lstrip(" \t").split("\n"), start, is_bare_list)


def _check_no_head_in(lines: list[str], position: int, is_bare_list: bool) -> None:
    """A bare list may hold only heads and comments. Saved output has other lines too."""
    for line in lines:
        is_stray = is_bare_list and line and not line.startswith("#")
        if is_stray or (_PIECE.search(line) and not line.startswith(_REMARKS)):
            raise _Unreadable(position + len(line))
        position += len(line) + 1
