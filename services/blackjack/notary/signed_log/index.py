"""The index of rounds, which says where in the log a round is, so a receipt needs no search.

The index is a trie of small files, keyed by a hash of the table and the round. A record goes into
the first file on its key's way down that has room, so files only grow, and a full one never
changes. It is only a hint: nothing is believed until the entry is found under the signed root.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from blackjack.common.durable import PUBLIC_FILE
from blackjack.notary.signed_log.entries import read_entry

INDEX = "index/v1"
TAG_BYTES = 6  # A record begins with the start of its key. A false match costs one read.
RECORD_BYTES = TAG_BYTES + 6  # The entry's index in the log follows.
BUCKET_BYTES = 2048 * RECORD_BYTES  # 24 KB: a billion rounds are then six files deep.


def look_up(table: str, round_: int, read: Callable[[str], bytes | None]) -> Iterator[int]:
    """The index in the log of each entry that may be this round's. `read` gets a file by name."""
    tag = _tag_of(table, round_)
    for depth in range(2 * TAG_BYTES):
        if (bucket := read(f"{INDEX}/{_bucket_name(tag.hex()[:depth])}")) is None:
            return
        at = -1
        while (at := bucket.find(tag, at + 1)) >= 0:
            if at % RECORD_BYTES == 0 and at + RECORD_BYTES <= len(bucket):
                yield int.from_bytes(bucket[at + TAG_BYTES : at + RECORD_BYTES])


def add_to_index(
    folder: Path, entries: Iterable[tuple[int, bytes]], *, may_be_there: bool = False
) -> None:
    """Write a record for each round's entry into `folder`. Each entry comes with its index."""
    read = ((index, read_entry(entry)) for index, entry in entries)
    records = [
        _tag_of(fields["table"], fields["round"]) + index.to_bytes(RECORD_BYTES - TAG_BYTES)
        for index, fields in read
        if "round" in fields
    ]
    _add(str(folder), "", records, may_be_there=may_be_there)


def _add(folder: str, digits: str, records: list[bytes], *, may_be_there: bool) -> None:
    """Fill the file for these digits, and pass the other records to the files below it.

    In a large log nearly every record goes to a file of its own, so this uses the cheapest calls.
    """
    bucket = _opened(f"{folder}/{_bucket_name(digits)}")
    try:
        if torn := (size := os.lseek(bucket, 0, os.SEEK_END)) % RECORD_BYTES:
            os.ftruncate(bucket, size := size - torn)
        if may_be_there:
            data = os.pread(bucket, size, 0)
            known = {data[at : at + RECORD_BYTES] for at in range(0, size, RECORD_BYTES)}
            records = [record for record in records if record not in known]
        room = max(0, BUCKET_BYTES - size) // RECORD_BYTES
        unwritten = b"".join(records[:room])
        while unwritten:
            unwritten = unwritten[os.write(bucket, unwritten) :]
    finally:
        os.close(bucket)
    below = defaultdict(list)
    for record in records[room:]:
        below[record.hex()[: len(digits) + 1]].append(record)
    for longer, own in below.items():
        _add(folder, longer, own, may_be_there=may_be_there)


def _opened(path: str) -> int:
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT
    try:
        return os.open(path, flags, PUBLIC_FILE)
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return os.open(path, flags, PUBLIC_FILE)


def _tag_of(table: str, round_: int) -> bytes:
    return sha256(f"{round_}\n{table}".encode()).digest()[:TAG_BYTES]


def _bucket_name(digits: str) -> str:
    """The file for the keys that begin with these hex digits."""
    return "/".join([*digits, "rounds"])
