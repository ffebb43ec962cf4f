"""A receipt's file: C2SP's tlog-proof, whose `extra` holds the entry, the slip and its path.

`receipt_in` undoes what mail does to one: its encodings, its HTML, and the links that it adds.
"""

import html
import re
from dataclasses import dataclass
from email import message_from_bytes
from typing import Self

from blackjack_contracts.receipts.notes import Note
from blackjack_contracts.receipts.text import (
    Unreadable,
    from_base64,
    hash_from,
    number_from,
    text_of,
    to_base64,
    words_in,
)
from blackjack_contracts.versions import UpgradeNeeded

HEADER = "c2sp.org/tlog-proof@v1"
RECEIPT_BYTES_MAX = 1_048_576  # Most are 3 KB. The longest slip, saved as UTF-16, fits too.

_ANY_HEADER = re.compile(r"c2sp\.org/tlog-proof@v[1-9][0-9]{0,5}")


# A mail program writes a link's target after its text, as in `example.com<https://example.com>`.
_LINK_TARGET = re.compile(r"[<(\[](https?://|mailto:)[^\s<>()\[\]]*[>)\]]")
_INLINE_TAG = re.compile(r"</?(a|b|i|u|span|font|wbr)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_NAME = HEADER.partition("/")[2].partition("@")[0]  # Every version's first line has it.


@dataclass(frozen=True, slots=True)
class Receipt:
    """A receipt as it was written. It proves nothing until it is checked."""

    entry: bytes
    slip: bytes
    slip_index: int
    slip_path: list[bytes]
    index: int
    path: list[bytes]
    note: Note

    @classmethod
    def parse(cls, data: bytes | str) -> Self:
        words = _after_the_header(words_in(data, "receipt", RECEIPT_BYTES_MAX))
        words, note = Note.ending(words)
        if words[:1] != ["extra"] or "index" not in words[:-1]:
            raise Unreadable("it lacks its extra line or its index")
        at = len(words) - 2 - words[-2::-1].index("index")  # A broken line may spell it too.
        extra = from_base64("".join(words[1:at]), "the extra line").split(b"\n")
        if len(extra) < 3:
            raise Unreadable("the extra line lacks the entry, the slip or its index")
        slip_index, *slip_path = (line.decode(errors="replace") for line in extra[2:])
        return cls(
            entry=extra[0],
            slip=extra[1],
            slip_index=number_from(slip_index, "the slip's index"),
            slip_path=[hash_from(line, "a step of the slip's path") for line in slip_path],
            index=number_from(words[at + 1], "the entry's index"),
            path=[hash_from(word, "a step of the entry's path") for word in words[at + 2 :]],
            note=note,
        )

    def __bytes__(self) -> bytes:
        proof = "\n".join([str(self.slip_index), *map(to_base64, self.slip_path)])
        extra = to_base64(b"\n".join([self.entry, self.slip, proof.encode()]))
        lines = [HEADER, f"extra {extra}", f"index {self.index}", *map(to_base64, self.path)]
        return "\n".join(lines).encode() + b"\n\n" + bytes(self.note)


def _after_the_header(words: list[str]) -> list[str]:
    headers = [index for index, word in enumerate(words) if _ANY_HEADER.fullmatch(word)]
    if not headers:
        raise Unreadable(f"it lacks the line {HEADER}, with which a receipt begins")
    if len(headers) > 1:
        raise Unreadable(f"it holds {len(headers)} receipts, and each needs a file of its own")
    if words[headers[0]] != HEADER:
        raise UpgradeNeeded(
            f"The receipt is a {words[headers[0]]}, which is from a later release: "
            "upgrade blackjack to read it."
        )
    return words[headers[0] + 1 :]


def receipt_in(data: bytes | str, *signers: str) -> Receipt:
    """Find the one receipt in a text or a saved mail. `signers` are the names of its keys."""
    whole = text_of(data, "receipt", RECEIPT_BYTES_MAX)
    texts = [text for text in _parts_of(whole) if _NAME in text] or [whole]
    first, *others = [Receipt.parse(_unlinked(text, signers)) for text in texts]
    if any(other != first for other in others):
        raise Unreadable("it holds several receipts, and each needs a file of its own")
    return first


def _parts_of(text: str) -> list[str]:
    """Return a mail's body and attachments. A text that is no mail has none."""
    try:
        mail = message_from_bytes(text.encode(errors="replace"))
        parts = list(mail.walk()) if mail["Content-Type"] else []
    except RecursionError:
        raise Unreadable("its parts are nested too deeply") from None
    texts = []
    for part in parts:
        if isinstance(body := part.get_payload(decode=True), bytes):
            content = text_of(body, "receipt", RECEIPT_BYTES_MAX)
            if part.get_content_type() == "text/html":
                content = html.unescape(_TAG.sub("\n", _INLINE_TAG.sub("", content)))
            texts.append(content)
    return texts


def _unlinked(text: str, signers: tuple[str, ...]) -> str:
    """Remove the links that mail programs make of the header and the signers' names."""
    address = f"({'|'.join(map(re.escape, sorted([HEADER, *signers], key=len, reverse=True)))})"
    return re.sub(rf"\[?(?:https?://)?{address}\]?", r"\1", _LINK_TARGET.sub("", text))
