"""The digest of the installed software, by which a lab ties a server to the code that it tested.

The digest is the SHA-256 of a listing in the form of `sha256sum`, so that anyone can recompute it
without running this code. docs/compliance.md gives the command.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

PACKAGES = ("blackjack", "blackjack_contracts")

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})


def file_hashes() -> dict[str, str]:
    """Read each file from the disk. Its name starts at its package, wherever that is installed."""
    roots = [Path(str(files(package))) for package in PACKAGES]
    paths = {
        path.relative_to(root.parent).as_posix(): path for root in roots for path in _files_in(root)
    }
    return {
        name: sha256(paths[name].read_bytes()).hexdigest()
        for name in sorted(paths, key=os.fsencode)
    }


def listing_of(hashes: dict[str, str]) -> bytes:
    lines = []
    for name, file_hash in hashes.items():
        escaped = name.translate(_ESCAPES)
        mark = "" if escaped == name else "\\"  # sha256sum marks a line that has escapes.
        lines.append(f"{mark}{file_hash}  {escaped}\n")
    return os.fsencode("".join(lines))


def digest_of(hashes: dict[str, str]) -> str:
    return sha256(listing_of(hashes)).hexdigest()


def _files_in(folder: Path) -> Iterator[Path]:
    """A folder that can't be read raises here, whereas `rglob` would pass over it."""
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _files_in(path)
        elif path.is_file() and path.suffix != ".pyc":
            yield path
