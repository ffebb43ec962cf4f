"""A segment: events, grouped by table, less each `prev` that hashing the line above gives back.

Hashes don't compress, and would take two thirds of the room.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from io import BytesIO
from itertools import islice, pairwise

import orjson

from blackjack.record.lines import NumberedLine

_BLANK = b'"prev":""'


def pack(runs: Iterable[tuple[str, list[bytes]]]) -> bytes:
    """From runs of a table's lines. A table's events must form a chain."""
    lines: defaultdict[str, list[bytes]] = defaultdict(list)
    places: dict[str, int] = {}
    order: list[int] = []
    for table, run in runs:
        lines[table] += run
        order += (places.setdefault(table, len(places)), len(run))
    header = {"tables": [[table, len(own)] for table, own in lines.items()], "order": order}
    data = BytesIO()
    data.write(orjson.dumps(header) + b"\n")
    data.writelines(line + b"\n" for own in lines.values() for line in _blanked(own))
    return data.getvalue()


def unpack(
    data: bytes, before: int = 0, is_wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[tuple[str, list[NumberedLine]]]:
    """The wanted tables' runs of lines, in their first order, numbered on from `before`."""
    first, *lines = data.split(b"\n")
    del data  # It would be kept until the last run was taken.
    header, start = orjson.loads(first), 0
    tables: list[tuple[str, Iterator[bytes] | None]] = []
    for table, count in header["tables"]:
        tables.append((table, _filled(lines[start : start + count]) if is_wanted(table) else None))
        start += count
    for place, count in zip(header["order"][::2], header["order"][1::2], strict=True):
        table, own = tables[place]
        if own:
            yield table, list(enumerate(islice(own, count), before + 1))
        before += count


def _blanked(lines: list[bytes]) -> Iterator[bytes]:
    yield lines[0]
    for above, line in pairwise(lines):
        start, _, end = line.rpartition(_prev_after(above))
        yield start + _BLANK + end


def _filled(lines: list[bytes]) -> Iterator[bytes]:
    yield (above := lines[0])
    for line in islice(lines, 1, None):
        start, _, end = line.rpartition(_BLANK)  # The last, since `meta` may have such a key.
        yield (above := start + _prev_after(above) + end)


def _prev_after(line: bytes) -> bytes:
    return b'"prev":"%b"' % sha256(line).hexdigest().encode()
