"""Files by path or URL, through fsspec. S3 takes its settings from the usual AWS_* variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable

SCHEMES = ("file", "http", "https", "s3")
CONNECT_SECONDS = 5
SILENCE_SECONDS = 15  # The longest pause in an answer. A whole record may take any time to come.
SMALL_READ_SECONDS = 30  # For all of a small file, so that a host can't send it a byte at a time.
S3_ATTEMPTS = 2  # botocore and s3fs each try this often, so a hung store costs four silences.


def locate(name: str) -> tuple[Any, str]:
    """Return the file system that holds `name`, and the path in it."""
    import fsspec  # Slow to import, and most records are plain files.

    scheme, is_url, _ = name.partition("://")
    if not is_url:
        return fsspec.filesystem("file"), str(Path(name).absolute())
    if scheme not in SCHEMES:
        raise CannotRun(f"Can't use {shown(name)}: a URL begins with {', '.join(SCHEMES)}.")
    # Nothing is cached, since another process may be writing there.
    filesystem = fsspec.filesystem(scheme, use_listings_cache=False, **_options(scheme))
    if scheme == "s3":
        filesystem.retries = S3_ATTEMPTS
    # Not `url_to_fs`, which takes the "::" of an IPv6 address for a chain of file systems.
    return filesystem, filesystem._strip_protocol(name)


def _options(scheme: str) -> dict[str, Any]:
    if scheme == "s3":
        limits = {"connect_timeout": CONNECT_SECONDS, "read_timeout": SILENCE_SECONDS}
        return {"config_kwargs": limits | {"retries": {"total_max_attempts": S3_ATTEMPTS}}}
    if scheme == "file":
        return {}
    from aiohttp import ClientTimeout  # Slow to import.

    # As curl does, HTTP heeds the proxy variables.
    timeout = ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
    return {"client_kwargs": {"trust_env": True, "timeout": timeout}}


def read_start(name: str, size: int) -> bytes:
    """Read up to `size` bytes from a file's start, within a time limit.

    Raises FileNotFoundError, or PermissionError where a store may only be hiding a missing file.
    """
    from fsspec.asyn import sync

    filesystem, path = locate(name)
    if is_web(name):
        read = sync(filesystem.loop, _download, filesystem, path, size, timeout=SMALL_READ_SECONDS)
        return bytes(read)
    return bytes(filesystem.cat_file(path, start=0, end=size))


async def _download(filesystem: Any, url: str, size: int) -> bytearray:
    """Read at most `size` bytes. fsspec would take the whole body if the host ignores ranges."""
    session, body = await filesystem.set_session(), bytearray()
    async with session.get(filesystem.encode_url(url)) as response:
        if response.status == HTTPStatus.NOT_FOUND:
            raise FileNotFoundError
        if response.status == HTTPStatus.FORBIDDEN:
            raise PermissionError(f"HTTP status {response.status}")
        response.raise_for_status()
        while len(body) < size and (chunk := await response.content.read(size - len(body))):
            body += chunk
    return body


def compression_of(name: str) -> str | None:
    """Name the compression that the file's suffix stands for, if any."""
    if name.endswith((".jsonl", ".json")):
        return None
    from fsspec.utils import infer_compression  # Slow to import.

    return cast("str | None", infer_compression(shown(name)))


def is_one_file(name: str) -> bool:
    """Whether `name` is known to be no folder or archive, without asking a store."""
    return name == "-" or is_web(name) or ("://" not in name and Path(name).is_file())


def is_web(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def shown(name: str) -> str:
    """Return the name as it may be shown, without a URL's password or signature."""
    if is_web(name):
        parts = urlsplit(name)
        name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return printable(name)


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """Turn any error into CannotRun, since the stores' and codecs' errors have no common base."""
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
    if isinstance(error, TimeoutError):  # Its text is empty, or holds the URL too.
        return "it did not answer in time"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return printable(text).rstrip(".")
