"""Reading a record from a file or a folder of files, compressed or not, local or at a URL."""

import gzip
import io
import os
import re
import select
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import orjson

from blackjack.common.errors import CannotRun
from blackjack.common.storage import compression_of, failing_as, is_one_file, is_web, locate, shown
from blackjack.record.lines import LINE_BYTES_MAX, Batches, LineSplitter, NumberedLine
from blackjack.record.progress import IDLE_SECONDS, Progress
from blackjack.record.stored import likely_cause

CHUNK_BYTES = 262_144  # A batch has the lines of one chunk.
GROWTH_CHECK_SECONDS = 0.02  # A player may be waiting for the next line of a followed journal.

_GZIP_START = b"\x1f"  # A download may give a single byte at first, and no text begins with this.
# Not every server gives ranges. aiohttp's own unpacking would not notice a gzip that is cut short.
_STREAMING = {"block_size": 0, "auto_decompress": False, "headers": {"Accept-Encoding": "gzip"}}


def files_in(name: str) -> list[str]:
    """A folder's files in the order of their names, without the _SUCCESS files that sinks leave."""
    if is_one_file(name):
        return [name]
    with failing_as(f"Can't read the record {shown(name)}"):
        filesystem, root = locate(name)
        found = filesystem.info(root)  # Unlike `isdir`, it needs no right to list a bucket.
        if (found["type"] == "file" and found["size"]) or not filesystem.isdir(root):
            return [name]
        kept = list(_files_under(filesystem, root.rstrip("/")))
    if not kept:
        raise CannotRun(f"The folder {shown(name)} holds no file of events.")
    return [f"{name.rstrip('/')}/{path}" for path in sorted(kept, key=_with_numbers)]


def _files_under(filesystem: Any, folder: str) -> Iterator[str]:
    """fsspec's own `find` would silently leave out a folder that it can't read."""
    for entry in filesystem.ls(folder, detail=True):
        name = entry["name"].removeprefix(folder).strip("/")
        if name.startswith((".", "_")) or not name:
            continue
        if entry["type"] == "directory":
            yield from (f"{name}/{inner}" for inner in _files_under(filesystem, f"{folder}/{name}"))
        else:
            yield name


def _with_numbers(path: str) -> list[str]:
    """A sort key under which part-9 comes before part-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]


def read_file(name: str, progress: Progress, size: int, *, follow: bool) -> Batches:
    """Read `size` bytes at a time. Only standard input or a plain local file can be followed."""
    compression = compression_of(name)
    with failing_as(f"Can't read the record {shown(name)}"):
        if name == "-":
            chunks = _chunks(cast("io.BufferedReader", sys.stdin.buffer), progress, size, follow)
        elif compression or "://" in name:
            chunks = _stored_chunks(name, compression, progress, size)
        else:
            chunks = _local_chunks(Path(name), progress, size, follow)
        splitter, last = LineSplitter(), b""
        for chunk in chunks:
            if not chunk and _is_whole(last):  # A file may be saved without its last line feed.
                chunk = b"\n"
            last = (last + chunk).rpartition(b"\n")[2][: LINE_BYTES_MAX + 1] if follow else b""
            if not chunk:
                yield []
            else:
                yield from _within_the_limit(name, splitter.feed(chunk), splitter.unfinished)
        yield from _within_the_limit(name, splitter.feed(b""), splitter.unfinished)


def _within_the_limit(name: str, lines: list[NumberedLine], unfinished: NumberedLine) -> Batches:
    """Stop at a line that is too long, since a small compressed file can hold an endless one."""
    long = next((each for each in (*lines, unfinished) if len(each[1]) > LINE_BYTES_MAX), None)
    if before := [each for each in lines if each[0] < long[0]] if long else lines:
        yield before
    if long:
        number, start = long
        cause = likely_cause(start) if number == 1 else None
        raise CannotRun(
            f"Can't read the record {shown(name)}: line {number} is over {LINE_BYTES_MAX:,} bytes "
            "long, which no event is." + (f" The record {cause}" if cause else "")
        )


def _is_whole(line: bytes) -> bool:
    with suppress(orjson.JSONDecodeError):
        return type(orjson.loads(line)) is dict
    return False


def _stored_chunks(
    name: str, compression: str | None, progress: Progress, size: int
) -> Iterator[bytes]:
    from zipfile import ZipFile  # These are slow to import.

    from fsspec.compression import compr

    filesystem, path = locate(name)
    with filesystem.open(path, **_STREAMING if is_web(name) else {}) as stored:
        file = stored
        if is_web(name):
            file = _without_gzip(stored)
            compression = None if compression == "gzip" else compression
        if compression and _is_plain(file):
            compression = None
        if compression == "zip" and len(ZipFile(file).namelist()) != 1:  # fsspec reads the first.
            raise ValueError("a zip must hold one file. Unpack it, and name the folder")
        with compr[compression](file, mode="rb") as unpacked:
            while chunk := unpacked.read(size):
                yield chunk
                progress.show(0, None)


def _is_plain(file: Any) -> bool:
    """Release 0.2.0 never compressed an export or a journal, whatever its name ended in."""
    if hasattr(file, "peek"):  # A download can't seek.
        return bytes(file.peek(1)).startswith(b"{")
    start = file.read(1)
    file.seek(0)
    return bytes(start) == b"{"


def _without_gzip(body: io.RawIOBase) -> io.BufferedReader | gzip.GzipFile:
    """A .gz with `Content-Encoding: gzip` may be packed once or twice: only its bytes tell."""
    file: io.BufferedReader | gzip.GzipFile = io.BufferedReader(body)
    for _ in range(2):
        if file.peek(len(_GZIP_START)).startswith(_GZIP_START):
            file = gzip.GzipFile(fileobj=file, mode="rb")
    return file


def _local_chunks(path: Path, progress: Progress, size: int, follow: bool) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from _chunks(file, progress, size, follow)


def _chunks(
    stream: io.BufferedReader, progress: Progress, size: int, follow: bool
) -> Iterator[bytes]:
    """The stream's bytes. An empty chunk means that it is waiting for more."""
    status = os.fstat(stream.fileno())
    is_file, done = stat.S_ISREG(status.st_mode), 0
    while True:
        if follow and not select.select([stream], [], [], IDLE_SECONDS)[0]:
            yield b""
        elif chunk := stream.read1(size):
            done += len(chunk)
            yield chunk
            progress.show(done, status.st_size if is_file else None)
        elif follow and is_file:
            if os.fstat(stream.fileno()).st_size < done:
                raise OSError("it was cut short while it was followed")
            yield b""
            _await_growth(stream.fileno(), done)
        else:
            return


def _await_growth(descriptor: int, size: int) -> None:
    """Wait until the file's size changes, or for IDLE_SECONDS."""
    for _ in range(round(IDLE_SECONDS / GROWTH_CHECK_SECONDS)):
        time.sleep(GROWTH_CHECK_SECONDS)
        if os.fstat(descriptor).st_size != size:
            return
