"""A segment: events grouped by table, each without the `prev` that hashing the line above gives.

Hashes don't compress, and would take two thirds of the room.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain, islice, pairwise

import orjson

from blackjack.record.lines import NumberedLine

_PREV, _BLANK = b'"prev":"', b'"prev":""'
_HASH_CHARS = 64


def pack(runs: Iterable[tuple[str, list[bytes]]]) -> bytes:
    """Pack runs of lines, each run of one table. A table's events must form a chain."""
    lines: defaultdict[str, list[bytes]] = defaultdict(list)
    indexes: dict[str, int] = {}
    order: list[int] = []
    for table, run in runs:
        lines[table] += run
        order += (indexes.setdefault(table, len(indexes)), len(run))
    header = {"tables": [[table, len(own)] for table, own in lines.items()], "order": order}
    return b"\n".join([orjson.dumps(header), *map(_blanked, lines.values()), b""])


def unpack(
    data: bytes, before: int = 0, is_wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, list[NumberedLine]]]:
    """The wanted tables' runs of lines, in their first order, numbered on from `before`."""
    runs = _runs_in(data, is_wanted)
    del data  # It would be kept until the last run was taken.
    for table, own, count in runs:
        if own:
            yield table, list(enumerate(islice(own, count), before + 1))
        before += count


def holds(data: bytes, lines: list[bytes]) -> bool:
    """Whether unpacking gives exactly these lines."""
    runs = _runs_in(data, lambda _: True)
    return lines == list(chain.from_iterable(islice(own or (), count) for _, own, count in runs))


def _runs_in(
    data: bytes, is_wanted: Callable[[str], bool]
) -> list[tuple[str, Iterator[bytes] | None, int]]:
    """Each run's table, an iterator over the table's lines if it is wanted, and its length."""
    first, *lines = data.split(b"\n")
    header, start = orjson.loads(first), 0
    tables: list[tuple[str, Iterator[bytes] | None]] = []
    for table, count in header["tables"]:
        own, end = None, start + count
        if is_wanted(table):
            _fill(lines, start, end)
            own = iter(lines[start:end])
        tables.append((table, own))
        start = end
    order = zip(header["order"][::2], header["order"][1::2], strict=True)
    return [(*tables[index], count) for index, count in order]


def _blanked(lines: list[bytes]) -> bytes:
    blanked = [lines[0]]
    for above, line in pairwise(lines):
        start, _, end = line.partition(_PREV)
        if _PREV in end:  # `meta` may have such a key too. Only the hash tells them apart.
            start, _, end = line.rpartition(_PREV + sha256(above).hexdigest().encode())
        else:
            end = end[_HASH_CHARS:]
        blanked.append(start + _PREV + end)
    return b"\n".join(blanked)


def _fill(lines: list[bytes], start: int, end: int) -> None:
    """Put back the `prev` of one table's lines. Doing so in place keeps no second copy."""
    above = lines[start]
    for index in range(start + 1, end):
        head, _, tail = lines[index].rpartition(_BLANK)  # The last: `meta` may have such a key.
        prev = sha256(above).hexdigest().encode()
        lines[index] = above = b"".join((head, _PREV, prev, b'"', tail))
