"""Receipts, checkpoints and keys as people pass them on.

None of their values holds a space, so they are read as words: it does not matter where a mail
program broke a line or quoted it. The signature is checked on the text put together again.
"""

import json
import re
from base64 import b64decode, b64encode

HASH_BYTES = 32

_WORD = re.compile(r"[^ \t\r\n\xa0\ufeff\x1a]+")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


class NotProven(ValueError):
    """A receipt or a checkpoint does not prove what it says. The message says why."""


class Unreadable(NotProven):
    """The text can't be read as a receipt, checkpoint or key, so it proves no fault either."""


def text_of(data: bytes | str, what: str, bytes_max: int) -> str:
    if len(data) > bytes_max:
        raise Unreadable(f"it is over {bytes_max:,} bytes, which no {what} is")
    if isinstance(data, bytes):
        return data.decode(json.detect_encoding(data), "replace")
    return data


def words_in(data: bytes | str, what: str, bytes_max: int) -> list[str]:
    found = _WORD.findall(text_of(data, what, bytes_max))
    return [word for quoted in found if (word := quoted.lstrip(">"))]


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str, what: str) -> bytes:
    """Accept only the canonical spelling, so that no changed character goes unnoticed."""
    try:
        if to_base64(data := b64decode(text, validate=True)) == text:
            return data
    except ValueError:
        pass
    raise Unreadable(f"{what} is not base64")


def hash_from(text: str, what: str) -> bytes:
    if len(digest := from_base64(text, what)) != HASH_BYTES:
        raise Unreadable(f"{what} is not a SHA-256 hash")
    return digest


def number_from(text: str, what: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise Unreadable(f"{what} is not a number")
    return int(text)
