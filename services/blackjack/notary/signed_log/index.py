"""The index of rounds, which says where in the log a round is, so a receipt needs no search.

The index is a trie of small files, keyed by a hash of the table and the round. A record goes into
the first file on its key's way down that has room, so files only grow, and a full one never
changes. It is only a hint: nothing is believed until the entry is found under the signed root.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path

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
    _add(folder, "", records, may_be_there=may_be_there)


def _add(folder: Path, digits: str, records: list[bytes], *, may_be_there: bool) -> None:
    """Fill the file for these digits, and pass the other records to the files below it."""
    path = folder / _bucket_name(digits)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as bucket:
        if torn := (size := bucket.tell()) % RECORD_BYTES:
            bucket.truncate(size := size - torn)
        if may_be_there:
            data = path.read_bytes()
            known = {data[at : at + RECORD_BYTES] for at in range(0, size, RECORD_BYTES)}
            records = [record for record in records if record not in known]
        room = max(0, BUCKET_BYTES - size) // RECORD_BYTES
        bucket.write(b"".join(records[:room]))
    below = defaultdict(list)
    for record in records[room:]:
        below[record.hex()[: len(digits) + 1]].append(record)
    for longer, own in below.items():
        _add(folder, longer, own, may_be_there=may_be_there)


def _tag_of(table: str, round_: int) -> bytes:
    return sha256(f"{round_}\n{table}".encode()).digest()[:TAG_BYTES]


def _bucket_name(digits: str) -> str:
    """The file for the keys that begin with these hex digits."""
    return "/".join([*digits, "rounds"])
