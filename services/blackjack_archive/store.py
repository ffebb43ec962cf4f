"""Putting an archive's files, so that each appears whole and no writer undoes another's work."""

import fcntl
import os
from pathlib import Path

from blackjack.common.durable import make_folder, write_whole
from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as, is_web, locate, shown
from blackjack.log.archive.manifest import MANIFEST, Manifest

_NOT_OURS = (".", "lost+found")  # Drafts, and what a file system leaves in an empty volume.


class Store:
    def __init__(self, url: str) -> None:
        if is_web(url) or url == "-":
            raise CannotRun(f"An archive is a folder or an s3:// URL, and {shown(url)} is neither.")
        self._name = shown(url)
        with failing_as(f"Can't open the archive {self._name}"):
            self._filesystem, self._root = locate(url)
        self._is_bucket = url.startswith("s3://")

    def begin(self) -> None:
        """Give a new archive its manifest, before any segment: its absence then means damage."""
        with failing_as(f"Can't open the archive {self._name}"):
            is_there = self._filesystem.exists(self._root)
            paths = self._filesystem.ls(self._root, detail=False) if is_there else []
        names = {path.removeprefix(self._root.rstrip("/")).strip("/") for path in paths}
        if all(not name or name.startswith(_NOT_OURS) for name in names):
            self.swap_manifest(None, Manifest().as_bytes())
        elif names.isdisjoint([MANIFEST, "segments"]):
            raise CannotRun(f"{self._name} is neither empty nor an archive. Choose another --to.")

    def put(self, name: str, data: bytes) -> None:
        """Its name has its hash, so whatever it replaces is the same."""
        with failing_as(f"Can't write {name} in the archive {self._name}"):
            if self._is_bucket:
                self._filesystem.pipe_file(f"{self._root}/{name}", data)
            else:
                write_whole(Path(self._root, name), data)

    def swap_manifest(self, old: bytes | None, new: bytes) -> bool:
        """False, with nothing changed, if another writer has replaced `old`."""
        with failing_as(f"Can't write {MANIFEST} in the archive {self._name}"):
            swap = self._swap_in_bucket if self._is_bucket else self._swap_in_folder
            return swap(f"{self._root}/{MANIFEST}", old, new)

    def _swap_in_bucket(self, path: str, old: bytes | None, new: bytes) -> bool:
        bucket, condition = self._filesystem, {"IfNoneMatch": "*"}
        if old is not None:
            condition = {"IfMatch": bucket.info(path, refresh=True)["ETag"]}
            if bucket.cat_file(path) != old:
                return False
        try:
            bucket.pipe_file(path, new, **condition)
        except OSError:
            if bucket.exists(path) and bucket.cat_file(path) != old:
                return False
            raise
        return True

    def _swap_in_folder(self, name: str, old: bytes | None, new: bytes) -> bool:
        path = Path(name)
        make_folder(path.parent)
        lock = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_unchanged := (path.read_bytes() if path.exists() else None) == old:
                write_whole(path, new)
            return is_unchanged
        finally:
            os.close(lock)
