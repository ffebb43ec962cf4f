"""The files that no output may replace: any key, and whatever the running command was given."""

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
_OUTPUT_FLAGS = frozenset({"--output", "--html"})
_PATH_METAVARS = re.compile("FILE|DIR|ARCHIVE|OLD")
_PATH_VARIABLES = re.compile(rf"{PREFIX}(\w+_FILE|\w+_KEY|ARCHIVE|LOG)")


def check_may_write(path: Path) -> None:
    """Raises CannotRun. An old file that can't be read may be a key, so that raises OSError."""
    for name in _inputs():
        with suppress(OSError, ValueError):  # A URL, for example, is no file here.
            if _is_part_of(path, Path(name.removeprefix("file://"))):
                raise CannotRun(
                    f"Writing {path} would change {name}, which is an input. Name another file."
                )
    if path.exists():
        with path.open("rb") as file:
            start = file.read(KEY_SEARCH_BYTES).replace(b"\0", b"")  # It may be UTF-16.
        if any(re.search(key, start) for key in _KEYS):
            raise CannotRun(f"{path} holds a key, and was left as it is. Name another file.")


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
    """A table or a period is none, although a folder for the output may well have its name."""
    return _OUTPUT_FLAGS.isdisjoint(parameter.opts) and (
        isinstance(parameter, click.Argument)
        or isinstance(parameter.type, click.Path)
        or bool(_PATH_METAVARS.search(parameter.metavar or ""))
    )


def _is_part_of(path: Path, source: Path) -> bool:
    """Whether it is that file, or lies in that folder, or a link in that folder leads to it."""
    written = path.parent.resolve() / path.name
    places = {written, *written.parents, *path.resolve().parents}
    if any(place.exists() and place.samefile(source) for place in places):
        return True
    links = (each for each in source.rglob("*") if each.is_symlink()) if path.exists() else ()
    return any(path.resolve().is_relative_to(link.resolve()) for link in links)
