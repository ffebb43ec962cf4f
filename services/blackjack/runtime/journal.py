"""The journal, which is simply the events file.

Only whole commands count. Whatever follows the last event marked `end` was never printed, and is
cut off when the journal is opened.
"""

import codecs
import fcntl
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

import orjson
import structlog

from blackjack.common.durable import sync, sync_folder
from blackjack.common.errors import CannotRun
from blackjack.common.text import LINE_BYTES_MAX
from blackjack.engine.chain import BrokenChain
from blackjack_contracts.events import parse_event

log = structlog.get_logger()


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o644)
            sync_folder(path.resolve().parent)
        except OSError as error:
            raise CannotRun(f"Can't open the journal {path}: {error.strerror}.") from None
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(self._descriptor)
            raise CannotRun(f"Another process is using the journal {path}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    @property
    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def replay(self, absorb: Callable[[bytes], None]) -> None:
        """Give `absorb` the events of each whole command, then cut off the rest."""
        whole, is_ended = self._read_whole_commands(absorb)
        if cut := self.size - whole:
            os.ftruncate(self._descriptor, whole)
            log.warning("journal_repaired", journal=str(self.path), bytes_cut=cut)
        if not is_ended:
            self.append(b"\n")

    def append(self, data: bytes) -> None:
        """Return once `data` is on the disk. After an error, stop: memory is ahead of the file."""
        size = self.size
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
            sync(self._descriptor)
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._descriptor, size)
            raise CannotRun(
                f"Can't write the journal {self.path}: {error.strerror}. Commands that got no "
                "answer did not count: make room, and send them again."
            ) from None

    def _read_whole_commands(self, absorb: Callable[[bytes], None]) -> tuple[int, bool]:
        """Returns where the last whole command ends, and whether a line end stands there."""
        whole, is_ended = 0, True
        command: list[tuple[int, bytes]] = []
        with os.fdopen(os.dup(self._descriptor), "rb") as file:
            for number, raw in enumerate(iter(lambda: file.readline(LINE_BYTES_MAX), b""), 1):
                if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    raise self._damaged(number, "it is UTF-16, and must be saved as UTF-8")
                line = raw.removeprefix(codecs.BOM_UTF8).strip()
                if _is_torn(raw) and _only_zeros_follow(file):
                    break
                if line:
                    command.append((number, line))
                    if self._ends_a_command(number, line):
                        self._fold(command, absorb)
                        command = []
                if not command:
                    whole, is_ended = file.tell(), raw.endswith(b"\n")
        return whole, is_ended

    def _ends_a_command(self, number: int, line: bytes) -> bool:
        try:
            return parse_event(line).end
        except ValueError:
            raise self._damaged(number, "it is not an event") from None

    def _fold(self, command: list[tuple[int, bytes]], absorb: Callable[[bytes], None]) -> None:
        for number, line in command:
            try:
                absorb(line)
            except BrokenChain as error:
                raise self._damaged(number, str(error)) from None
            except Exception:
                raise self._damaged(number, "the event can't happen there") from None

    def _damaged(self, number: int, cause: str) -> CannotRun:
        return CannotRun(
            f"Can't go on from the journal {self.path}: at line {number}, {cause}. "
            "It was left as it is; blackjack audit verify shows more."
        )


def _is_torn(last_line: bytes) -> bool:
    """Whether this is the start of an event, or the zeros that a power cut can leave."""
    written = last_line.rstrip(b"\0")
    if last_line.endswith(b"\n") or not b'{"'.startswith(written[:2]):
        return False
    try:
        orjson.loads(last_line)
    except orjson.JSONDecodeError:
        return True
    return False


def _only_zeros_follow(file: BinaryIO) -> bool:
    return not any(chunk.strip(b"\0") for chunk in iter(lambda: file.read(LINE_BYTES_MAX), b""))
