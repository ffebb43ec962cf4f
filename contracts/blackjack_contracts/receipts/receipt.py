"""A receipt's file: C2SP's tlog-proof, whose `extra` holds the entry, the slip and its path."""

import re
from dataclasses import dataclass
from typing import Self

from blackjack_contracts.receipts.notes import Note
from blackjack_contracts.receipts.text import (
    Unreadable,
    from_base64,
    hash_from,
    number_from,
    to_base64,
    words_in,
)
from blackjack_contracts.versions import UpgradeNeeded

HEADER = "c2sp.org/tlog-proof@v1"
RECEIPT_BYTES_MAX = 1_048_576  # Most are 3 KB. The longest slip, saved as UTF-16, fits too.

_ANY_HEADER = re.compile(r"c2sp\.org/tlog-proof@v[1-9][0-9]{0,5}")


@dataclass(frozen=True, slots=True)
class Receipt:
    """As it was written. It proves nothing until it is checked."""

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
        place = "\n".join([str(self.slip_index), *map(to_base64, self.slip_path)])
        extra = to_base64(b"\n".join([self.entry, self.slip, place.encode()]))
        lines = [HEADER, f"extra {extra}", f"index {self.index}", *map(to_base64, self.path)]
        return "\n".join(lines).encode() + b"\n\n" + bytes(self.note)


def _after_the_header(words: list[str]) -> list[str]:
    headers = [place for place, word in enumerate(words) if _ANY_HEADER.fullmatch(word)]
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
