"""Writing the index of rounds, whose format is in blackjack.notary.signed_log.index.

Its files are too many to sync. So each start writes the latest entries' records again where a power
cut lost them, and an index that is missing is built anew.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from blackjack.notary.signed_log.entries import read_entry
from blackjack.notary.signed_log.index import (
    BUCKET_BYTES,
    INDEX,
    RECORD_BYTES,
    bucket_name,
    record_of,
)
from blackjack.notary.signed_log.reader import SignedLog

RECHECKED_ENTRIES = 65_536  # Linux writes a file out in 30 seconds, and a busy notary adds fewer.


def add_to_index(folder: Path, start: int, entries: Iterable[bytes]) -> None:
    _add(folder / INDEX, "", _records(enumerate(entries, start)), may_be_there=False)


def repair_index(folder: Path, log: SignedLog) -> None:
    index, draft = folder / INDEX, folder / f"{INDEX}.draft"
    is_built = index.exists()
    start = max(0, log.size - RECHECKED_ENTRIES) if is_built else 0
    (target := index if is_built else draft).mkdir(parents=True, exist_ok=True)
    numbered = enumerate(log.entries(start), start)
    while some := list(islice(numbered, RECHECKED_ENTRIES)):
        _add(target, "", _records(some), may_be_there=True)
    target.rename(index)


def _records(numbered: Iterable[tuple[int, bytes]]) -> list[bytes]:
    read = ((place, read_entry(entry)) for place, entry in numbered)
    return [record_of(each["table"], each["round"], at) for at, each in read if "round" in each]


def _add(index: Path, digits: str, records: list[bytes], *, may_be_there: bool) -> None:
    path = index / bucket_name(digits)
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
        _add(index, longer, own, may_be_there=may_be_there)
