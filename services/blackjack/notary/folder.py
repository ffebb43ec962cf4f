"""The log's folder, with one writer at a time. It writes tiles first, the checkpoint last."""

import fcntl
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from blackjack.common.durable import make_folder, write_together, write_whole
from blackjack.common.errors import CannotRun
from blackjack.notary.key import SigningKey
from blackjack.notary.signed_log.index import INDEX, add_to_index
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.signed_log.tiles import (
    CHECKPOINT,
    TILE_WIDTH,
    Edge,
    Tile,
    tile_name,
    tiles_of,
    unfinished,
)
from blackjack.notary.witnesses.cosigning import Cosigning
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack_contracts.receipts.notes import Checkpoint, Note
from blackjack_contracts.receipts.tree import leaf_hash


class LogFolder:
    def __init__(
        self, path: Path, key: SigningKey, witnesses: Sequence[WitnessAddress] = ()
    ) -> None:
        self.path, self._key = path, key
        self._edge = Edge()
        self._bundle: list[bytes] = []  # The entries of the last bundle, if it is not full.
        self._unwritten: list[Tile] = []
        self._filled: list[Tile] = []  # Their partial forms go once the checkpoint is written.
        self._written: Note | None = None
        self.signed: Checkpoint | None = None
        self.signed_at = time.time()
        make_folder(path, public=True)
        self._lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise CannotRun(f"Another notary is writing the log {path}.") from None
        self.cosigning = Cosigning(path, witnesses)

    def close(self) -> None:
        self.cosigning.close()
        os.close(self._lock)

    @property
    def tree(self) -> Checkpoint:
        """The tree of every entry that has been added, whether it is signed yet or not."""
        return Checkpoint(self._key.verifier.origin, self._edge.size, self._edge.root)

    def resume(self) -> SignedLog | None:
        """Go on from the checkpoint in the folder, if there is one. Raises NotProven."""
        if not (self.path / CHECKPOINT).exists():
            return None
        log = SignedLog(str(self.path), self._key.verifier)
        self._bundle = list(log.entries(log.size - log.size % TILE_WIDTH))  # Proves the edge too.
        self._edge, self.signed = log.edge_at(log.size), log.checkpoint
        self.signed_at = (self.path / CHECKPOINT).stat().st_mtime
        self._written = log.note
        self.cosigning.begin(log.note, is_published=True)
        return log

    def bundles_past(self, size: int) -> list[str]:
        """The names of the bundles in the folder that go on where a tree of this size ends."""
        number, width = divmod(size, TILE_WIDTH)
        names = (tile_name("entries", number, each + 1) for each in range(width, TILE_WIDTH))
        return [name for name in names if (self.path / name).exists()]

    def add(self, entries: list[bytes]) -> None:
        """Grow the tree in memory. Nothing is written until `publish`."""
        bundles = list(tiles_of("entries", self._edge.size, self._bundle + entries))
        self._bundle = unfinished(bundles)
        self._unwritten += bundles + self._edge.grow([leaf_hash(entry) for entry in entries])

    def publish(self, added: list[bytes]) -> None:
        """Write what was `added`, and sign it. The private state must hold the tree already.

        With witnesses, the checkpoint is left for `settle` to write.
        """
        self._check_unchanged()
        tiles, self._unwritten, tree = self._unwritten, [], self.tree
        write_together({self.path / tile.name: bytes(tile) for tile in tiles}, public=True)
        add_to_index(self.path / INDEX, enumerate(added, tree.size - len(added)))
        self._check_unchanged()
        self._filled += [tile for tile in tiles if len(tile.items) == TILE_WIDTH]
        self.cosigning.begin(self._key.sign(tree))
        self.settle()

    def settle(self, *, wait: bool = False, is_last: bool = False) -> bool:
        """Write the checkpoint once its witnesses have answered, and again for a late answer.

        Returns False while it is held back. Until it is written, the state must take no new tree.
        """
        note = self.cosigning.wait(is_last=is_last) if wait else self.cosigning.poll()
        if note and note != self._written:
            self._check_unchanged()
            write_whole(self.path / CHECKPOINT, bytes(note), public=True)
            if note.checkpoint != self.signed:
                self.signed, self.signed_at = note.checkpoint, time.time()
            self._written = note
            while self._filled:  # A tile's partial forms would be 128 times its size.
                shutil.rmtree(self.path / f"{self._filled.pop().name}.p", ignore_errors=True)
        return note is not None

    def _check_unchanged(self) -> None:
        """The lock is not enough: some shared disks ignore it, and it does not stop a restore."""
        path = self.path / CHECKPOINT
        if (Note.parse(path.read_bytes()).checkpoint if path.exists() else None) != self.signed:
            raise CannotRun(
                f"The checkpoint in {self.path} was changed by another notary, or by a restore. "
                "Nothing more was signed."
            )
