"""The folder or bucket that holds an archive.

Each call to a bucket has a time limit, and is tried again after a retriable failure. No error
is ever taken to mean that a file is missing, as fsspec's `exists` and `isdir` may take it.
"""

import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as, locate, shown

CALL_SECONDS_MAX = 60  # The largest file, the index of a million tables, is about 50 MB.
SLOW_SECONDS = 5  # A call that has taken this long counts as trouble, although it may yet succeed.
PATIENCE_SECONDS = 120  # A store that throttles, or fails over, is back within a minute or so.
FIRST_PAUSE_SECONDS, PAUSE_SECONDS_MAX = 0.1, 3.0  # Each pause between tries is twice the last.

# S3 answers 409 when two conditional writes meet.
_RETRIABLE = {408, 409, 429, *range(500, 600)} - {HTTPStatus.NOT_IMPLEMENTED}
_DENIED = (
    "access is denied. S3 also says this of a missing file, unless the login may list the bucket"
)


class Location:
    def __init__(self, url: str, on_wait: Callable[[str], None] | None = None) -> None:
        """`on_wait` is told each new cause for which a call is tried again."""
        if not url:
            raise CannotRun("The archive's name is empty. Is it in a variable that is not set?")
        self.url, self.patience_seconds = url, float(PATIENCE_SECONDS)
        with failing_as(f"Can't open the archive {shown(url)}"):
            self.root = locate(url)[1].rstrip("/")
        self._on_wait, self._has_answered = on_wait, False
        self._failure: str | None = None
        self._busy_since: float | None = None

    @property
    def trouble(self) -> str | None:
        """Why the current call has not returned. Any thread may ask."""
        since = self._busy_since
        is_slow = since is not None and time.monotonic() - since > SLOW_SECONDS
        return self._failure or (f"{shown(self.url)} is slow to answer" if is_slow else None)

    def read(self, name: str) -> bytes:
        with failing_as(f"Can't read {name} in the archive {shown(self.url)}"):
            try:
                return bytes(self.call("cat_file", name))
            except PermissionError as error:
                raise OSError(_DENIED) if status_of(error) else error from None

    def info(self, name: str) -> dict[str, Any] | None:
        """The file's details. It is None only if the store says that nothing has that name."""
        try:
            return dict(self.call("info", name))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def call(self, method: str, name: str, *arguments: Any, **options: Any) -> Any:
        """Call one of fsspec's methods on that file. It raises the store's own errors."""
        filesystem, path = locate(self.url)[0], f"{self.root}/{name}" if name else self.root or "/"
        if not filesystem.async_impl:
            return getattr(filesystem, method)(path, *arguments, **options)
        self._busy_since = began = time.monotonic()
        pause, options = FIRST_PAUSE_SECONDS, options | {"timeout": CALL_SECONDS_MAX}
        try:
            while True:
                try:
                    answer = getattr(filesystem, method)(path, *arguments, **options)
                except Exception as error:
                    if not self._is_retriable(error) or (
                        time.monotonic() - began > self.patience_seconds
                    ):
                        raise
                    self._wait(error, pause)
                    pause = min(2 * pause, PAUSE_SECONDS_MAX)
                else:
                    self._has_answered = True
                    return answer
        finally:
            self._failure = self._busy_since = None

    def _is_retriable(self, error: Exception) -> bool:
        """A store that has never answered is not waited for, since its address may be wrong."""
        if status := status_of(error):
            self._has_answered = True
            return status in _RETRIABLE
        return self._has_answered and not isinstance(error, FileNotFoundError)

    def _wait(self, error: Exception, seconds: float) -> None:
        status = status_of(error)
        cause = f"HTTP status {status}" if status else type(error).__name__
        if (failure := f"{shown(self.url)} failed: {cause}") != self._failure and self._on_wait:
            self._on_wait(failure)
        self._failure = failure
        time.sleep(seconds)


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error of botocore, s3fs or aiohttp."""
    for each in (error, error.__cause__):
        if isinstance(response := getattr(each, "response", None), dict):
            return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)) or None
    return getattr(error, "status", None)
