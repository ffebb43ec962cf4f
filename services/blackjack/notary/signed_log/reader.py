"""Reading a published log, from a folder or a URL. Every file is checked against the root."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache, reduce

from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as, is_web, read_start, shown
from blackjack.notary.signed_log.index import BUCKET_BYTES, look_up
from blackjack.notary.signed_log.tiles import (
    BUNDLE_BYTES_MAX,
    CHECKPOINT,
    TILE_HEIGHT,
    TILE_WIDTH,
    Edge,
    Level,
    count_at,
    items_in,
    tile_name,
)
from blackjack_contracts.receipts.cosignatures import WitnessKey
from blackjack_contracts.receipts.notes import CHECKPOINT_BYTES_MAX, Checkpoint, Note, VerifierKey
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.receipts.tree import (
    EMPTY_ROOT,
    leaf_hash,
    node_hash,
    root_from,
    root_of,
    siblings,
)

TILES_KEPT_MAX = 32  # A path needs two tiles of each level.


def read_checkpoint(location: str, key: VerifierKey) -> Checkpoint:
    """Read and verify a checkpoint that was kept or published, at a path or a URL."""
    with failing_as(f"Can't use the checkpoint {shown(location)}"):
        return Note.parse(read_start(location, CHECKPOINT_BYTES_MAX + 1)).verified(key)


def cosigned_name(witness: WitnessKey) -> str:
    """The file that keeps the last checkpoint that this witness cosigned before an outage."""
    return f"cosigned/{witness.id.hex()}"


class SignedLog:
    """The log at the checkpoint that it had when it was opened.

    A proven fault in the log raises NotProven. A file that could not be read raises CannotRun.
    """

    def __init__(
        self, location: str, key: VerifierKey | None = None, *, note: Note | None = None
    ) -> None:
        """Without a `key` the signature is left for whoever gets the receipt to check.

        A `note` is used in place of the published checkpoint, which may not be written yet.
        """
        self.name = shown(location)
        self._location, self._key = location.rstrip("/"), key
        self._tile = lru_cache(TILES_KEPT_MAX)(self._read_tile)
        self.note = note or self._read_note()
        self.checkpoint = self.note.verified(key) if key else self.note.checkpoint
        self.size = self.checkpoint.size

    def last_cosigned_by(self, witness: WitnessKey) -> "SignedLog":
        """The log as it was before the witness's latest outage. No cosignature is checked here."""
        with self._reading(name := cosigned_name(witness)):
            note = Note.parse(self._read(name, CHECKPOINT_BYTES_MAX))
        return SignedLog(self._location, self._key, note=note)

    def entries_of(self, table: str, round_: int) -> Iterator[tuple[int, bytes]]:
        """The entries that may be this round's, each with its index in the log. None is proved."""
        for index in look_up(table, round_, self._read_bucket):
            if index < self.size:
                yield index, self._tile("entries", index // TILE_WIDTH)[index % TILE_WIDTH]

    def path_to(self, leaf: bytes, index: int) -> list[bytes]:
        path = [self._subtree(start, end) for start, end in siblings(index, self.size)]
        if root_from(leaf, index, self.size, path) != self.checkpoint.root:
            raise NotProven(f"its tiles do not lead from entry {index} to its checkpoint")
        return path

    def extends(self, old: Checkpoint) -> bool:
        """Whether the log begins with the old tree.

        The left-hand hashes on the path of the old tree's last leaf must make up its root.
        """
        if not 0 < old.size <= self.size:
            return old.size == 0 and old.root == EMPTY_ROOT
        last = old.size - 1
        leaf = self._subtree(last, old.size)
        steps = zip(siblings(last, self.size), self.path_to(leaf, last), strict=True)
        lefts = [sibling for (start, _), sibling in steps if start < last]
        return reduce(lambda right, left: node_hash(left, right), lefts, leaf) == old.root

    def consistency_proof(self, old_size: int) -> list[bytes]:
        """Prove that the log begins with its first `old_size` entries, as RFC 6962 does.

        The proof is the old tree's last whole subtree, and then that subtree's path to the root.
        If the subtree is all of the old tree, the verifier has its hash, and it is left out.
        """
        if old_size in (0, self.size):
            return []
        width, last = old_size & -old_size, old_size - 1
        path = self.path_to(self._subtree(last, old_size), last)[width.bit_length() - 1 :]
        return path if width == old_size else [self._subtree(old_size - width, old_size), *path]

    def edge_at(self, size: int) -> Edge:
        levels = range(-(-size.bit_length() // TILE_HEIGHT))
        return Edge(size, [self.unfinished_at(level, size) for level in levels])

    def unfinished_at(self, level: Level, size: int) -> list[bytes]:
        number, width = divmod(count_at(level, size), TILE_WIDTH)
        return self._tile(level, number)[:width] if width else []

    def entries(self, start: int = 0) -> Iterator[bytes]:
        """The entries from `start` on. They and their tiles are proved only once all are read."""
        edge = self.edge_at(start - start % TILE_WIDTH)
        while edge.size < self.size:
            first, bundle = edge.size, self._read_tile("entries", edge.size // TILE_WIDTH)
            for level, number, hashes in edge.grow([leaf_hash(entry) for entry in bundle]):
                if self._tile(level, number)[: len(hashes)] != hashes:
                    raise NotProven(f"{tile_name(level, number)} does not match its entries")
            yield from bundle[max(0, start - first) :]
        if edge.root != self.checkpoint.root:
            raise NotProven("its entries are not those that its checkpoint signs")

    def _subtree(self, start: int, end: int) -> bytes:
        count = end - start
        if count & (count - 1):
            middle = start + (1 << count.bit_length() - 1)
            return node_hash(self._subtree(start, middle), self._subtree(middle, end))
        level = (count.bit_length() - 1) // TILE_HEIGHT
        number, first = divmod(count_at(level, start), TILE_WIDTH)
        return root_of(self._tile(level, number)[first : first + count_at(level, count)])

    def _read_note(self) -> Note:
        with self._reading(CHECKPOINT):
            try:
                return Note.parse(self._read(CHECKPOINT, CHECKPOINT_BYTES_MAX))
            except FileNotFoundError:
                raise CannotRun(f"{self.name} is not a signed log: it has no checkpoint.") from None

    def _read_tile(self, level: Level, number: int) -> list[bytes]:
        """The full tile replaces the partial ones, so either may be missing from an honest log.

        Not every host says so with a 404: S3 answers 403, and others send their index page.
        Such an answer proves nothing, so if neither tile can be had, the log could not be read.
        """
        width = min(TILE_WIDTH, count_at(level, self.size) - number * TILE_WIDTH)
        fault = NotProven(f"it lacks {tile_name(level, number, width)}")
        doubt: OSError | None = None
        for stored in sorted({width, TILE_WIDTH}):
            with self._reading(name := tile_name(level, number, stored)):
                try:
                    data = self._read(name, BUNDLE_BYTES_MAX)
                    return items_in(data, level, number, stored)[:width]
                except FileNotFoundError:
                    pass
                except PermissionError as error:
                    doubt = doubt or error
                except NotProven as error:
                    fault = error
                    if is_web(self._location):
                        doubt = doubt or OSError("the host sent something that is not this tile")
        if doubt:
            with self._reading(tile_name(level, number, width)):
                raise doubt
        raise fault

    def _read_bucket(self, name: str) -> bytes | None:
        """A file of the index, or None if it is missing. A remote host may say so with a 403."""
        with self._reading(name):
            try:
                return self._read(name, BUCKET_BYTES)
            except FileNotFoundError:
                return None
            except PermissionError:
                if "://" in self._location:
                    return None
                raise

    def _read(self, name: str, bytes_max: int) -> bytes:
        """A longer file is cut one byte past the limit, and so is refused."""
        return read_start(f"{self._location}/{name}", bytes_max + 1)

    def _reading(self, name: str) -> AbstractContextManager[None]:
        return failing_as(f"Can't read {name} in the log {self.name}")
