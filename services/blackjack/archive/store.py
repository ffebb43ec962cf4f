"""Writing an archive's files, so that each appears whole and no writer undoes another's work."""

import fcntl
import os
import re
import time
from http import HTTPStatus
from math import inf
from pathlib import Path

import structlog

from blackjack.common.durable import make_folder, write_whole
from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as, is_web, shown
from blackjack.record.archive.location import CALL_SECONDS_MAX, Location, status_of
from blackjack.record.archive.manifest import MANIFEST, Manifest

PROBE = ".conditional-writes"  # The file on which a bucket is tested.
TRIES_MAX = 5  # Of a conditional write that is refused although its condition seems to hold.
LOCK_POLL_SECONDS = 0.01

_NOT_OURS = (".", "lost+found")  # Drafts, and what a file system leaves in an empty volume.
_WRONG_ETAG = "0" * 32

log = structlog.get_logger()


def open_store(url: str, *, waits_for_ever: bool = False) -> "Store":
    """Open an archive to write. A new one gets a manifest now, so a missing one means damage."""
    if is_web(url) or url == "-" or re.match(r"(?i)s3:(?!//)|s3//", url):
        raise CannotRun(f"An archive is a folder or an s3:// URL, and {shown(url)} is neither.")
    location = Location(
        url, lambda why: log.warning("follower_waiting", follower="archive", detail=why)
    )
    store = Bucket(location) if url.startswith("s3://") else Store(location)
    store.begin()
    if waits_for_ever:  # Only now, since no health route answers during the start.
        location.patience_seconds = inf
    return store


class Store:
    """An archive in a folder."""

    def __init__(self, location: Location) -> None:
        self.location, self._name = location, shown(location.url)
        self.is_new = False

    def begin(self) -> None:
        with failing_as(f"Can't open the archive {self._name}"):
            names = {path.removeprefix(self.location.root).strip("/") for path in self._listing()}
            is_empty = all(name.startswith(_NOT_OURS) for name in names if name)
            if not is_empty and names.isdisjoint([MANIFEST, "segments"]):
                raise CannotRun(
                    f"{self._name} is neither empty nor an archive. Choose another --to."
                )
            self._test_conditional_writes()
        if is_empty:
            self.is_new = self.swap_manifest(None, Manifest().as_bytes())

    def put(self, name: str, data: bytes) -> None:
        """Write a file whose name has its hash, so that it can only replace the same bytes."""
        with failing_as(f"Can't write {name} in the archive {self._name}"):
            self._put(name, data)

    def swap_manifest(self, old: bytes | None, new: bytes) -> bool:
        """Replace the manifest. If it is no longer `old`, change nothing and return False."""
        with failing_as(f"Can't write {MANIFEST} in the archive {self._name}"):
            return self._swap(old, new)

    def _listing(self) -> list[str]:
        try:
            return list(self.location.call("ls", "", detail=False))
        except FileNotFoundError as error:
            if status_of(error):  # An empty listing is no error of S3's, but a missing bucket is.
                raise CannotRun(f"The bucket of {self._name} does not exist.") from None
            return []

    def _manifest(self) -> bytes | None:
        try:
            return bytes(self.location.call("cat_file", MANIFEST))
        except FileNotFoundError:
            return None

    def _test_conditional_writes(self) -> None:
        """A folder needs no conditional writes, since it is locked."""

    def _put(self, name: str, data: bytes) -> None:
        write_whole(Path(self.location.root, name), data)

    def _swap(self, old: bytes | None, new: bytes) -> bool:
        make_folder(folder := Path(self.location.root))
        lock = os.open(folder, os.O_RDONLY)
        try:
            _wait_for_lock(lock)
            if is_unchanged := self._manifest() == old:
                write_whole(folder / MANIFEST, new)
            return is_unchanged
        finally:
            os.close(lock)


def _wait_for_lock(descriptor: int) -> None:
    """`flock` itself would wait for ever on a writer that was paused while it held the lock."""
    deadline = time.monotonic() + CALL_SECONDS_MAX
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(LOCK_POLL_SECONDS)
    raise OSError(f"another process has kept the folder locked for {CALL_SECONDS_MAX} seconds")


class Bucket(Store):
    """An archive in S3, where conditional writes do the lock's job."""

    _quote = '"'  # Around the ETag in If-Match. Some stores match it only without quotes.

    def _test_conditional_writes(self) -> None:
        """A store that ignores a condition would let two writers drop each other's segments."""
        self._put(PROBE, b"")
        if self._put_if(PROBE, b"", IfNoneMatch="*"):
            raise self._unsafe("ignores If-None-Match")
        for quote in ('"', "") * TRIES_MAX:  # Another writer's test may change the ETag.
            self._quote = quote
            if self._put_if(PROBE, b"", IfMatch=self._etag_of(PROBE)):
                if self._put_if(PROBE, b"", IfMatch=f"{quote}{_WRONG_ETAG}{quote}"):
                    raise self._unsafe("ignores If-Match")
                return
        raise self._unsafe("refuses If-Match even with the right ETag")

    def _unsafe(self, fault: str) -> CannotRun:
        return CannotRun(
            f"The store of {self._name} {fault}, so two writers could lose each other's events. "
            "No event was written. Use a store that supports conditional writes, or a folder."
        )

    def _put(self, name: str, data: bytes) -> None:
        self.location.call("pipe_file", name, data)

    def _swap(self, old: bytes | None, new: bytes) -> bool:
        """Read the manifest after each refusal, to learn whose write landed.

        A write whose answer was lost is sent again and refused, so a refusal proves nothing.
        """
        for tries in range(TRIES_MAX + 1):
            # The ETag is asked for first, so it is never that of a later manifest than was read.
            condition = {"IfMatch": self._etag_of(MANIFEST)} if old else {"IfNoneMatch": "*"}
            if (found := self._manifest()) != old:
                return found == new and tries > 0
            if tries < TRIES_MAX and self._put_if(MANIFEST, new, **condition):
                return True
        raise OSError("the store refuses to replace it, although no other writer has changed it")

    def _etag_of(self, name: str) -> str:
        etag = self.location.call("info", name)["ETag"].strip('"')
        return f"{self._quote}{etag}{self._quote}"

    def _put_if(self, name: str, data: bytes, **condition: str) -> bool:
        try:
            self.location.call("pipe_file", name, data, **condition)
        except OSError as error:
            if status_of(error) == HTTPStatus.NOT_IMPLEMENTED:
                raise self._unsafe("does not support conditional writes") from None
            if status_of(error) != HTTPStatus.PRECONDITION_FAILED:
                raise
            return False
        return True
