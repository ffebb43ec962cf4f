"""The log's files, by C2SP's tlog-tiles: their names, their contents, and the tree's right edge."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from blackjack_contracts.receipts.text import HASH_BYTES, NotProven
from blackjack_contracts.receipts.tree import EMPTY_ROOT, node_hash, root_of

TILE_HEIGHT = 8
TILE_WIDTH = 2**TILE_HEIGHT
ENTRY_BYTES_MAX = 65_535  # A bundle gives each length in two bytes. A real entry is under 2 KB.
BUNDLE_BYTES_MAX = TILE_WIDTH * (2 + ENTRY_BYTES_MAX)
CHECKPOINT = "checkpoint"

Level = int | Literal["entries"]


class Tile(NamedTuple):
    """Up to 256 hashes of one level, or a bundle of as many entries."""

    level: Level
    number: int
    items: list[bytes]

    @property
    def name(self) -> str:
        return tile_name(self.level, self.number, len(self.items))

    def __bytes__(self) -> bytes:
        if self.level == "entries":
            return b"".join([len(entry).to_bytes(2) + entry for entry in self.items])
        return b"".join(self.items)


def tile_name(level: Level, number: int, width: int = TILE_WIDTH) -> str:
    groups = [each.zfill(3) for each in f"{number:,}".split(",")]
    path = "".join(f"x{each}/" for each in groups[:-1]) + groups[-1]
    return f"tile/{level}/{path}" + (f".p/{width}" if width < TILE_WIDTH else "")


def count_at(level: Level, size: int) -> int:
    """How many items a log of `size` entries has at that level."""
    return size if level == "entries" else size >> TILE_HEIGHT * level


def items_in(data: bytes, level: Level, number: int, width: int) -> list[bytes]:
    items: list[bytes] = []
    at = 0
    while at < len(data) and len(items) < width:
        start = at + 2 if level == "entries" else at
        at = start + (int.from_bytes(data[at:start]) if level == "entries" else HASH_BYTES)
        items.append(data[start:at])
    if len(items) != width or at != len(data):
        raise NotProven(f"{tile_name(level, number, width)} has the wrong length")
    return items


class Edge:
    """The unfinished tile of each level, which is all that a tree needs to grow."""

    def __init__(self, size: int = 0, levels: Sequence[list[bytes]] = ()) -> None:
        self.size, self._levels = size, list(levels)

    @property
    def root(self) -> bytes:
        root = None
        for hashes in self._levels:
            end = len(hashes)
            while end:  # Each set bit of the count is a whole subtree, the smallest last.
                start = end & (end - 1)
                subtree = root_of(hashes[start:end])
                root, end = node_hash(subtree, root) if root else subtree, start
        return root or EMPTY_ROOT

    def grow(self, leaves: list[bytes]) -> list[Tile]:
        """Append the leaves, and return the tiles that they fill or widen."""
        tiles: list[Tile] = []
        level, added = 0, leaves
        while added:
            if level == len(self._levels):
                self._levels.append([])
            own = list(tiles_of(level, self.size, self._levels[level] + added))
            self._levels[level] = unfinished(own)
            added = [root_of(tile.items) for tile in own if len(tile.items) == TILE_WIDTH]
            tiles += own
            level += 1
        self.size += len(leaves)
        return tiles


def tiles_of(level: Level, size: int, items: list[bytes]) -> Iterator[Tile]:
    """Cut `items` into tiles. They begin at the start of the tile that is unfinished at `size`."""
    first = count_at(level, size) // TILE_WIDTH
    for number, start in enumerate(range(0, len(items), TILE_WIDTH), first):
        yield Tile(level, number, items[start : start + TILE_WIDTH])


def unfinished(tiles: list[Tile]) -> list[bytes]:
    return tiles[-1].items if len(tiles[-1].items) < TILE_WIDTH else []
