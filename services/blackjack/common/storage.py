"""Files by path or URL, through fsspec. S3 takes its settings from the usual AWS_* variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable

SCHEMES = ("file", "http", "https", "s3")


def locate(name: str) -> tuple[Any, str]:
    """The file system, and the path in it."""
    import fsspec  # Slow to import, and most records are plain files.

    scheme, is_url, _ = name.partition("://")
    if not is_url:
        return fsspec.filesystem("file"), str(Path(name).absolute())
    if scheme not in SCHEMES:
        raise CannotRun(f"Can't use {shown(name)}: a URL begins with {', '.join(SCHEMES)}.")
    # Another process may be writing there. As curl does, HTTP heeds the proxy variables.
    options = {"client_kwargs": {"trust_env": True}} if is_web(name) else {}
    filesystem, path = fsspec.core.url_to_fs(name, use_listings_cache=False, **options)
    return filesystem, path


def compression_of(name: str) -> str | None:
    """By the name's suffix."""
    if name.endswith((".jsonl", ".json")):
        return None
    from fsspec.utils import infer_compression  # Slow to import.

    return cast("str | None", infer_compression(shown(name)))


def is_one_file(name: str) -> bool:
    """Then it is no folder and no archive, without asking a store."""
    return name == "-" or is_web(name) or ("://" not in name and Path(name).is_file())


def is_web(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def shown(name: str) -> str:
    """Without a URL's password or signature."""
    if is_web(name):
        parts = urlsplit(name)
        name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return printable(name)


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """Each store and codec has errors of its own, with no common base."""
    try:
        yield
    except CannotRun:
        raise
    except FileNotFoundError as error:
        cause = error.__cause__ if is_web(str(error)) else None  # fsspec calls any failure so.
        raise CannotRun(f"{what}: {_cause_of(cause) if cause else _MISSING}.") from None
    except Exception as error:
        raise CannotRun(f"{what}: {_cause_of(error)}.") from None


_MISSING = "No such file or directory"


def _cause_of(error: BaseException) -> str:
    if status := getattr(error, "status", None):  # Its text would hold the whole URL.
        return f"HTTP status {status}"
    return printable(str(getattr(error, "strerror", None) or error or repr(error))).rstrip(".")
