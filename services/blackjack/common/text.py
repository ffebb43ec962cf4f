"""Text files as people save them: UTF-8, 16 or 32, with a BOM or none, and any line ends."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path

from blackjack.common.errors import CannotRun

LINE_BYTES_MAX = 65_536  # Four times the largest command, and far above any event.
SMALL_FILE_BYTES_MAX = 1_048_576  # Settings, keys and price lists are a few KB.
CHUNK_BYTES = 65_536

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_PADDING = b" \t\x1a"  # The last is the end-of-file mark that some Windows tools add.

NumberedLine = tuple[int, bytes]


class LineSplitter:
    """Turns a stream's chunks into numbered UTF-8 lines, less the blank ones.

    A line over LINE_BYTES_MAX comes out cut, yet still over, so memory is bounded and the reader
    can refuse it. Bytes that are no text come out as invalid UTF-8, for the same reason.
    """

    def __init__(self) -> None:
        self._start: bytes | None = b""  # Held back until it shows the encoding.
        self._decoder: codecs.IncrementalDecoder | None = None
        self._rest = b""
        self._after_cr = False
        self._number = 0

    def feed(self, chunk: bytes) -> list[NumberedLine]:
        """The lines that `chunk` completes. An empty chunk is the end of the stream."""
        text = self._to_utf8(chunk)
        if self._after_cr and text:
            text, self._after_cr = text.removeprefix(b"\n"), False
        if b"\r" in text:
            self._after_cr = text.endswith(b"\r")
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = (self._rest + text).split(b"\n")
        self._rest = lines.pop()[: 2 * LINE_BYTES_MAX] if chunk else b""
        first, self._number = self._number + 1, self._number + len(lines)
        return [
            (number, tidy)
            for number, line in enumerate(lines, first)
            if (tidy := line if len(line) > LINE_BYTES_MAX else _trimmed(line))
        ]

    def _to_utf8(self, chunk: bytes) -> bytes:
        is_last = not chunk
        if self._start is not None:
            chunk = self._start + chunk
            if len(chunk) < 4 and not is_last:
                self._start = chunk
                return b""
            self._start = None
            if encoding := _wide_encoding(chunk):
                self._decoder = codecs.getincrementaldecoder(encoding)(_MARK_AS_INVALID)
        if self._decoder is None:
            return chunk
        return self._decoder.decode(chunk, is_last).encode(errors="surrogateescape")


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip(_PADDING)  # Joined files have several BOMs.


def _mark_as_invalid(error: UnicodeError) -> tuple[str, int]:
    return "\udcff", getattr(error, "end", 0)


_MARK_AS_INVALID = "blackjack.mark_as_invalid"
codecs.register_error(_MARK_AS_INVALID, _mark_as_invalid)


def _wide_encoding(start: bytes) -> str | None:
    for bom, encoding in _BOMS:
        if start.startswith(bom):
            return encoding
    zeros = [byte == 0 for byte in start[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    return "utf-16-be" if zeros == [True, False, True, False] else None


def read_lines(stream: io.BufferedIOBase) -> Iterator[NumberedLine]:
    splitter = LineSplitter()
    while chunk := stream.read1(CHUNK_BYTES):
        yield from splitter.feed(chunk)
    yield from splitter.feed(b"")


def read_small_file(path: Path, what: str) -> str:
    """The file's text, with plain line ends. `what` names it in errors, which never quote it."""
    try:
        with path.open("rb") as file:
            data = file.read(SMALL_FILE_BYTES_MAX + 1)
    except OSError as error:
        raise CannotRun(f"Can't read the {what} {path}: {error.strerror}.") from None
    if len(data) > SMALL_FILE_BYTES_MAX:
        raise CannotRun(f"The {what} {path} is over {SMALL_FILE_BYTES_MAX} bytes: wrong file?")
    try:
        text = data.decode(_wide_encoding(data) or "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CannotRun(f"Line {line} of the {what} {path} isn't text: save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
