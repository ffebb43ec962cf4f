"""Where in the log a round is, so that a receipt needs no search.

The index is a trie of small files, keyed by a hash of the table and the round. A record goes into
the first file on its key's way down that has room, so files only grow, and a full one never
changes. It is only a hint: nothing is believed until the entry is found under the signed root.
"""

from collections.abc import Callable, Iterator
from hashlib import sha256

INDEX = "index/v1"
TAG_BYTES = 6  # The start of the key. A false match costs one read.
RECORD_BYTES = TAG_BYTES + 6  # Then the entry's index.
BUCKET_BYTES = 2048 * RECORD_BYTES  # 24 KB: a billion rounds are then six files deep.


def tag_of(table: str, round_: int) -> bytes:
    return sha256(f"{round_}\n{table}".encode()).digest()[:TAG_BYTES]


def record_of(table: str, round_: int, index: int) -> bytes:
    return tag_of(table, round_) + index.to_bytes(RECORD_BYTES - TAG_BYTES)


def bucket_name(digits: str) -> str:
    """For the keys that begin with these hex digits."""
    return "/".join([*digits, "rounds"])


def places_of(table: str, round_: int, read: Callable[[str], bytes | None]) -> Iterator[int]:
    tag = tag_of(table, round_)
    for depth in range(2 * TAG_BYTES):
        if (bucket := read(f"{INDEX}/{bucket_name(tag.hex()[:depth])}")) is None:
            return
        at = -1
        while (at := bucket.find(tag, at + 1)) >= 0:
            if at % RECORD_BYTES == 0 and at + RECORD_BYTES <= len(bucket):
                yield int.from_bytes(bucket[at + TAG_BYTES : at + RECORD_BYTES])
