"""Writing files so that a crash or a power cut leaves them whole."""

import fcntl
import os
import secrets
import stat
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from blackjack.common.signals import removed_at_the_end

# What we store names players and their money, so it is closed to other users unless it is meant
# to be public. The umask decides what the group may do.
PRIVATE_FILE, PRIVATE_FOLDER = 0o660, 0o770
PUBLIC_FILE, PUBLIC_FOLDER = 0o666, 0o777
SYNCS_AT_ONCE = 16  # A disk commits syncs that wait together in one go.

_syncers = ThreadPoolExecutor(SYNCS_AT_ONCE)  # It starts each thread only when one is needed.


def sync(descriptor: int) -> None:
    """Flush a file to the disk. On macOS, `fsync` alone would stop at the drive's cache."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        fcntl.fcntl(descriptor, full_sync)
    else:
        os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new file's name durable, which syncing the file does not."""
    _sync_path(folder)


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing_whole(
    path: Path, *, mode: int = PRIVATE_FILE, replace: bool = True
) -> Iterator[TextIO]:
    """The file appears whole or not at all.

    It keeps the owner and the mode of a file that it replaces, but other users get no more access
    than `mode` gives them.
    """
    path = path.resolve()
    draft = _draft_of(path)
    old = path.stat() if replace and path.exists() else None
    with removed_at_the_end(draft):
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else mode)
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as file:
            if old:
                for owner in ((-1, old.st_gid), (old.st_uid, -1)):
                    with suppress(PermissionError):  # Only root may give a file away.
                        os.fchown(descriptor, *owner)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode) & (mode | ~stat.S_IRWXO))
            yield file
            file.flush()
            sync(descriptor)
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)  # Unlike a rename, this never overwrites.
    sync_folder(path.parent)


def write_whole(path: Path, data: bytes, *, public: bool = False) -> None:
    """Write a file as `writing_whole` does, and make its folder first if need be."""
    make_folder(path.parent, public=public)
    with writing_whole(path, mode=PUBLIC_FILE if public else PRIVATE_FILE) as file:
        file.buffer.write(data)


def write_together(files: Mapping[Path, bytes], *, public: bool = False) -> None:
    """Write several files, each whole or not at all, and wait for the disk only twice.

    The first wait is for all their contents. The second is for their names, and any new folders'.
    """
    folders = {path.parent for path in files}
    new = {each for folder in folders for each in _missing(folder)}
    drafts = {_draft_of(path): path for path in files}
    try:
        for folder in sorted(new):
            folder.mkdir(PUBLIC_FOLDER if public else PRIVATE_FOLDER, exist_ok=True)
        opener = partial(os.open, mode=PUBLIC_FILE if public else PRIVATE_FILE)
        for draft, path in drafts.items():
            with open(draft, "xb", opener=opener) as file:
                file.write(files[path])
        list(_syncers.map(_sync_path, drafts))
        for draft, path in drafts.items():
            draft.replace(path)
    except BaseException:
        for draft in drafts:
            draft.unlink(missing_ok=True)
        raise
    list(_syncers.map(_sync_path, folders | {folder.parent for folder in new}))


def _missing(folder: Path) -> list[Path]:
    return [] if folder.exists() else [folder, *_missing(folder.parent)]


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}")


def make_folder(folder: Path, *, public: bool = False) -> None:
    if not folder.exists():
        make_folder(folder.parent, public=public)
        folder.mkdir(PUBLIC_FOLDER if public else PRIVATE_FOLDER, exist_ok=True)
        sync_folder(folder.parent)


def create_private(path: Path) -> None:
    """Make the file if it is missing, before a library such as SQLite makes it open to all."""
    os.close(os.open(path, os.O_RDONLY | os.O_CREAT, PRIVATE_FILE))
