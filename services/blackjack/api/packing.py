"""One table's consecutive events, packed so that they come back byte for byte.

A hash does not compress, so each event's `prev` is left out, and worked out again on reading.
"""

from hashlib import sha256
from itertools import pairwise

from cramjam import zstd

_PREV = b"\0"  # JSON holds neither this nor a bare line feed.
_LEVEL = 1  # On a round's few KB, higher levels save under 3%.


def pack(lines: list[bytes]) -> bytes:
    rest = [line.replace(_hash(before), _PREV) for before, line in pairwise(lines)]
    return bytes(zstd.compress(b"\n".join([lines[0], *rest]), _LEVEL))


def unpack(packed: bytes) -> list[bytes]:
    lines = bytes(zstd.decompress(packed)).split(b"\n")
    for index in range(1, len(lines)):
        lines[index] = lines[index].replace(_PREV, _hash(lines[index - 1]))
    return lines


def _hash(line: bytes) -> bytes:
    return sha256(line).hexdigest().encode()
