"""Keeps output from overwriting a key, a database, an archive, a signed log or an input."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from blackjack.common.errors import CannotRun
from blackjack.common.settings import PREFIX

KEY_SEARCH_BYTES = 1_000_000  # In PEM, a key may come after a whole bundle of certificates.

# A key is known by its content, since most are not named to the command that would replace them.
_KEYS = (
    rb'"keys"\s*:\s*\{\s*"[^"]*"\s*:\s*"[0-9a-fA-F]{16}',  # The master keys, even if damaged.
    rb"\A\W*PRIVATE\+KEY\+",  # The notary's signing key.
    rb"\A\W*[\w.~:/@-]+\+[0-9a-f]{8}\+[\w+/]{44}\s*\Z",  # Its verifier key.
    rb"(?m)^[^\w\n\"{]{0,40}BEGIN [A-Z0-9 ]*PRIVATE KEY",  # PEM.
    rb"(?s)\A\x30.{1,3}\x02\x01",  # DER and PKCS #12.
    rb"\A\xfe\xed\xfe\xed",  # A Java key store.
)
_SQLITE = b"SQLite format 3\0"
_SQLITE_SIDE_FILE = re.compile(r"-(wal|shm|journal)\Z")  # These hold a database's last commits.
_OUTPUT_FLAGS = frozenset({"--output", "--html"})
_PATH_METAVARS = re.compile("FILE|DIR|ARCHIVE|OLD")
_PATH_VARIABLES = re.compile(rf"{PREFIX}(\w+_FILE|\w+_KEY|ARCHIVE|LOG)")


def check_may_write(path: Path) -> None:
    """Raise CannotRun if the path is protected.

    An existing file that can't be read may be a key, so that raises OSError.
    """
    for name in _inputs():
        with suppress(OSError, ValueError):  # A URL, for example, is no file here.
            if _is_part_of(path, Path(name.removeprefix("file://"))):
                raise CannotRun(
                    f"Writing {path} would change {name}, which is an input. Name another file."
                )
    for folder in _folders_of(path):
        if store := _store_in(folder):
            raise CannotRun(f"{path} is inside the {store} {folder}. Name another file.")
    start = _start_of(path).replace(b"\0", b"")  # It may be UTF-16.
    if any(re.search(key, start) for key in _KEYS):
        raise CannotRun(f"{path} holds a key, and was left as it is. Name another file.")
    database = Path(_SQLITE_SIDE_FILE.sub("", str(path.resolve())))
    if _start_of(database).startswith(_SQLITE):
        raise CannotRun(f"{path} belongs to a database, and was left as it is. Name another file.")


def _start_of(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(KEY_SEARCH_BYTES)


def _folders_of(path: Path) -> set[Path]:
    """Return every folder above the path, and above the file that it links to."""
    return {*(path.parent.resolve() / path.name).parents, *path.resolve().parents}


def _store_in(folder: Path) -> str | None:
    """Say whether the folder is an archive or a signed log.

    A file's name alone proves nothing: a web site has a manifest, and an auditor keeps checkpoints.
    """
    manifest, checkpoint = folder / "manifest.json", folder / "checkpoint"
    if (folder / "segments").is_dir() and (folder / "indexes").is_dir():
        return "archive"
    if checkpoint.is_file() and (folder / "tile").is_dir():
        return "signed log"
    with suppress(PermissionError):  # An archive or a log that is still empty has only one file.
        if re.search(rb'"format":\s*"blackjack-archive"', _start_of(manifest)):
            return "archive"
        if re.match(rb"\S+\n0\n[\w+/]{43}=\n\n", _start_of(checkpoint)):
            return "signed log"
    return None


def _inputs() -> Iterator[str]:
    yield ".env"
    yield from (
        text for name, text in os.environ.items() if text and _PATH_VARIABLES.fullmatch(name)
    )
    context = click.get_current_context()
    for parameter in filter(_names_an_input, context.command.params):
        given = context.params.get(parameter.name or "")
        for value in given if isinstance(given, tuple | list) else [given]:
            if value and isinstance(value, str | Path):
                yield "/dev/stdin" if value == "-" else str(value)


def _names_an_input(parameter: click.Parameter) -> bool:
    """Whether the parameter names a file. An output folder may share a table's or period's name."""
    return _OUTPUT_FLAGS.isdisjoint(parameter.opts) and (
        isinstance(parameter, click.Argument)
        or isinstance(parameter.type, click.Path)
        or bool(_PATH_METAVARS.search(parameter.metavar or ""))
    )


def _is_part_of(path: Path, source: Path) -> bool:
    """Whether `path` is the file `source`, lies in that folder, or is linked to from it."""
    if any(each.exists() and each.samefile(source) for each in {path, *_folders_of(path)}):
        return True
    links = (each for each in source.rglob("*") if each.is_symlink()) if path.exists() else ()
    return any(path.resolve().is_relative_to(link.resolve()) for link in links)
