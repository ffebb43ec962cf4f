"""JSON Lines: a stream's bytes become numbered lines in UTF-8, without the blank ones."""

import codecs
import io
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from pathlib import Path

from blackjack.common.errors import CannotRun
from blackjack.common.text import START_BYTES, decoder_for

LINE_BYTES_MAX = 65_536  # Four times the largest command, and far above any event.
CHUNK_BYTES = 65_536

_BOM = codecs.BOM_UTF8
_PAD = b" \t\x1a"  # The last is the end-of-file mark that some Windows tools add.

NumberedLine = tuple[int, bytes]
Batches = Generator[list[NumberedLine], None, None]


class LineSplitter:
    """Splits a stream that may pause in the middle of a line.

    A line over LINE_BYTES_MAX comes out cut, but still too long, so that memory is bounded and the
    reader can refuse it. Bytes that are not UTF-8 come out unchanged, so that it can refuse those
    too.
    """

    def __init__(self) -> None:
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._rest = b""
        self._number = 0

    @property
    def unfinished(self) -> NumberedLine:
        """What has come so far of the next line."""
        return self._number + 1, self._rest

    def feed(self, chunk: bytes) -> list[NumberedLine]:
        """The lines that `chunk` completes. An empty chunk is the end of the stream."""
        is_last = not chunk
        if self._decoder is None:
            self._rest += chunk
            if len(self._rest) < START_BYTES and not is_last:
                return []
            chunk, self._rest = self._rest, b""
            self._decoder = decoder_for(chunk, "surrogateescape")
        try:
            text = self._decoder.decode(chunk, is_last).encode(errors="surrogateescape")
        except UnicodeError:
            raise CannotRun(f"Line {self._number + 1} or a later one is broken UTF-16.") from None
        lines = (self._rest + text).split(b"\n")
        self._rest = b"" if is_last else lines.pop()[: 2 * LINE_BYTES_MAX]
        first, self._number = self._number + 1, self._number + len(lines)
        return [
            (number, tidy)
            for number, line in enumerate(lines, first)
            # Files that were joined have a byte order mark at the start of each.
            if (tidy := line if len(line) > LINE_BYTES_MAX else line.removeprefix(_BOM).strip(_PAD))
        ]


def read_lines(chunks: Iterable[bytes]) -> Iterator[NumberedLine]:
    splitter = LineSplitter()
    for chunk in chunks:
        yield from splitter.feed(chunk)
    yield from splitter.feed(b"")


def lines_in(path: Path) -> Iterator[NumberedLine]:
    with path.open("rb") as file:
        yield from read_lines(iter(partial(file.read, CHUNK_BYTES), b""))
