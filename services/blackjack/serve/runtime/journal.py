"""The journal, which is simply the events file.

Only whole commands count. Whatever follows the last event marked `end` was never printed, and is
cut off when the journal is opened.
"""

import fcntl
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import orjson
import structlog

from blackjack.common.durable import PRIVATE_FILE, sync, sync_folder
from blackjack.common.errors import CannotRun
from blackjack.common.storage import compression_of
from blackjack.common.text import START_BYTES
from blackjack.engine.chain import BrokenChain
from blackjack.record.commands import CommandGatherer, RecordedCommand
from blackjack.record.events import stored_event
from blackjack.record.lines import CHUNK_BYTES, NumberedLine, read_lines
from blackjack.serve.runtime.keyfile import create_key_file, load_keyring
from blackjack.serve.runtime.keys import Keyring, new_key
from blackjack_contracts.fields import Json

log = structlog.get_logger()


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        if compression_of(path.name) and not (path.exists() and path.stat().st_size):
            raise CannotRun(
                f"A journal is never compressed, so other tools would fail to unpack {path}. "
                "Give the journal a name that ends in .jsonl."
            )
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, PRIVATE_FILE)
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

    def replay(self, fold: Callable[[Json, bytes], None]) -> None:
        """Give `fold` the events of each whole command, then cut off the rest."""
        if not self.size:
            return
        with mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ) as data:
            written = _end_of_text(data)
            if b"\0" in data[: min(START_BYTES, written)]:  # We append UTF-8.
                raise self._damaged(1, "it is UTF-16, and must be saved as UTF-8")
            last_start = data.rfind(b"\n", 0, written) + 1
            torn_at = last_start if _is_torn(data[last_start:written]) else written
            unfinished = self._fold_whole_commands(_lines_before(data, torn_at), fold)
            whole = data.rfind(unfinished[0].lines[0], 0, torn_at) if unfinished else torn_at
            is_ended = not whole or data[whole - 1] == ord("\n")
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

    def _fold_whole_commands(
        self, lines: Iterator[NumberedLine], fold: Callable[[Json, bytes], None]
    ) -> Sequence[RecordedCommand]:
        """Fold the commands, and return the unfinished one at the end, if there is one."""
        commands = CommandGatherer()
        for number, line in lines:
            try:
                done = commands.take(stored_event(line), line)
            except ValueError:
                raise self._damaged(number, "it is not an event") from None
            try:
                for command in done:
                    if not command.is_whole:
                        raise BrokenChain("an event is missing")
                    for event, stored in zip(*command, strict=True):
                        fold(event, stored)
            except Exception as error:
                cause = str(error) if isinstance(error, BrokenChain) else "an event is impossible"
                raise self._damaged(number, f"in the command that ends there, {cause}") from None
        return commands.flush()

    def _damaged(self, number: int, cause: str) -> CannotRun:
        return CannotRun(
            f"Can't go on from the journal {self.path}: at line {number}, {cause}. "
            "It was left as it is; blackjack audit verify shows more."
        )


def _end_of_text(data: mmap.mmap) -> int:
    """Return where the text ends. A power cut can leave zeros after it."""
    end = len(data)
    while end and not data[end - 1]:
        end -= 1
    return end


def _is_torn(last_line: bytes) -> bool:
    """Whether the line is only the start of an event."""
    try:
        orjson.loads(last_line)
    except orjson.JSONDecodeError:
        return b'{"'.startswith(last_line[:2]) and b"\r" not in last_line
    return False


def _lines_before(data: mmap.mmap, end: int) -> Iterator[NumberedLine]:
    return read_lines(data[at : min(at + CHUNK_BYTES, end)] for at in range(0, end, CHUNK_BYTES))


def own_keyring(journal: Journal | None) -> Keyring:
    """Load or make the key in JOURNAL.key. With no journal, make one for this run alone."""
    if journal is None:
        return Keyring(new_key())
    beside = journal.path.with_name(journal.path.name + ".key")
    if not beside.exists():
        if journal.size:  # A new key would halt every table in it.
            raise CannotRun(
                f"The journal {journal.path} needs its key, and {beside} is missing. Put it back, "
                "or give 'blackjack pipe' a --key-file. If that is a new key, you must then "
                "void the open rounds."
            )
        create_key_file(beside)
    return load_keyring(beside)
