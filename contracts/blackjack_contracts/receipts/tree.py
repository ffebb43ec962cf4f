"""The Merkle tree of RFC 6962, which holds the log's entries and each round's slips."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from blackjack_contracts.receipts.text import Unreadable

EMPTY_ROOT = sha256().digest()


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def root_of(hashes: Sequence[bytes]) -> bytes:
    while len(hashes) > 1:
        odd_one = hashes[len(hashes) & ~1 :]
        hashes = [*map(node_hash, hashes[::2], hashes[1::2]), *odd_one]
    return hashes[0] if hashes else EMPTY_ROOT


def siblings(index: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and end of each subtree whose hash is on a leaf's path, from the leaf up."""
    for height in range((size - 1).bit_length()):
        start = (index >> height ^ 1) << height
        if start < size:
            yield start, min(start + (1 << height), size)


def root_from(leaf: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes:
    """The root that this path leads to. A path of the wrong length is damaged, and not false."""
    starts = [start for start, _ in siblings(index, size)]
    if index >= size or len(path) != len(starts):
        raise Unreadable(f"a path of {len(path)} hashes does not fit leaf {index} of {size}")
    for start, sibling in zip(starts, path, strict=True):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
    return leaf
