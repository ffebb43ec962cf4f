"""Tables by their ids. An idle one is kept compressed, since every player may have one for ever."""

import zlib
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import orjson

from blackjack.engine.state import TableState
from blackjack.serve.runtime.snapshot import tables_in, text_of

IDLE_MS = 60_000  # Packing and unpacking cost about as much as a command, so not between rounds.
IDLE_UNPACKED_MAX = 4096  # Past this, the longest idle are packed sooner.
PACKED_AT_ONCE_MAX = 200  # Play waits meanwhile.

_RAW_DEFLATE = -12  # A small window, which is quick to set up.
_KIND_BYTES = 3
# What most tables' texts have in common. It is never stored, so it may change.
_COMMON_TEXT = (
    b'"bet_ms":15000,"max_players":5000,"surrender_margin":200,"surrender_prices":"live",'
    b'{"type":"close_table","reason":"closed by an operator","by":"player":"rules":{"v":1,'
    b'{"id":"","terms":["single","EUR",{"decision_ms":300000,"decks":6,"max_stake":500000,'
    b'"min_stake":100,"on_silence":"chart"}],"fields":["open","",false,'
    b'"controls":[[1,{"type":"open_table","table":"",'
    b'"mode":"single","currency":"EUR"}]],"events":1}\n{"cause":"","commitment":"","end":true,'
    b'"key_id":"","prev":"","round":1,"round_id":"","rules_id":"","seq":2,"table":"","time":17,'
    b'"type":"round_opened","v":1}\n'
)


class PackedKind(NamedTuple):
    """What many packed tables share, and what is known of them without unpacking."""

    status: str
    key_id: str | None  # Of the open round.
    dictionary: bytes  # For zlib. It has the price list, which would not fit in a kilobyte.


class TableStore(Mapping[str, TableState]):
    """A packed table is read as a copy. To change one, `unpack` it, and then `put_back`."""

    def __init__(self) -> None:
        self.unpacked: dict[str, TableState] = {}
        self.packed_counts: Counter[PackedKind] = Counter()
        self._idle: OrderedDict[str, TableState] = OrderedDict()  # Unpacked, longest idle first.
        self._packed: dict[str, bytes] = {}  # Each begins with the number of its kind.
        self._kinds: list[PackedKind] = []
        self._numbers: dict[PackedKind, bytes] = {}

    def __getitem__(self, id_: str) -> TableState:
        return self.unpacked.get(id_) or _table_in(self._text_in(self._packed[id_]))

    def __contains__(self, id_: object) -> bool:
        return id_ in self.unpacked or id_ in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter([*self.unpacked, *self._packed])

    def __len__(self) -> int:
        return len(self.unpacked) + len(self._packed)

    def unpack(self, id_: str) -> TableState | None:
        if table := self.unpacked.get(id_):
            self._idle.pop(id_, None)
        elif packed := self._packed.pop(id_, None):
            self.packed_counts[self._kind_of(packed)] -= 1
            table = self.unpacked[id_] = _table_in(self._text_in(packed))
        return table

    def put_back(self, table: TableState, *, for_long: bool = False) -> None:
        """Keep a table between commands. An idle one is packed later, or at once if `for_long`."""
        self.unpacked[table.id], round_ = table, table.round
        if table.halted or (round_ and (round_.bettors or round_.windows_opened)):
            return
        if for_long:
            self._pack(table)
            return
        self._idle[table.id] = table
        if len(self._idle) > IDLE_UNPACKED_MAX:
            self._pack(self._idle.popitem(last=False)[1])

    def pack_idle(self, time: int) -> None:
        for _ in range(PACKED_AT_ONCE_MAX):
            if not self._idle or next(iter(self._idle.values())).time + IDLE_MS > time:
                return
            self._pack(self._idle.popitem(last=False)[1])

    def packed_with_key(self, key_ids: set[str]) -> list[str]:
        packed = self._packed.items() if key_ids else ()
        return [id_ for id_, each in packed if self._kind_of(each).key_id in key_ids]

    def texts(self) -> Iterator[bytes]:
        yield from map(text_of, self.unpacked.values())
        yield from map(self._text_in, self._packed.values())

    def _pack(self, table: TableState) -> None:
        prices = table.config.rules.get("surrender_prices")
        dictionary = orjson.dumps(prices) + _COMMON_TEXT if prices else _COMMON_TEXT
        kind = PackedKind(table.status, table.round.key_id if table.round else None, dictionary)
        if kind not in self._numbers:
            self._numbers[kind] = len(self._kinds).to_bytes(_KIND_BYTES)
            self._kinds.append(kind)
        deflate = zlib.compressobj(wbits=_RAW_DEFLATE, memLevel=4, zdict=dictionary)
        parts = (self._numbers[kind], deflate.compress(text_of(table)), deflate.flush())
        self._packed[table.id] = b"".join(parts)
        self.packed_counts[kind] += 1
        del self.unpacked[table.id]

    def _kind_of(self, packed: bytes) -> PackedKind:
        return self._kinds[int.from_bytes(packed[:_KIND_BYTES])]

    def _text_in(self, packed: bytes) -> bytes:
        inflate = zlib.decompressobj(_RAW_DEFLATE, self._kind_of(packed).dictionary)
        return inflate.decompress(packed[_KIND_BYTES:])


def _table_in(text: bytes) -> TableState:
    return next(tables_in(iter(text.splitlines()), is_our_own=True))
