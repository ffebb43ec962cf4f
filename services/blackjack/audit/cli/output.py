"""Writing a result to a file, whole or not at all, and never over a key or an input."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, TextIO, cast

from blackjack.common.cli.protected import check_may_write
from blackjack.common.durable import writing_whole
from blackjack.common.errors import CannotRun
from blackjack.common.storage import compression_of
from blackjack.record.source import EventSource


@contextmanager
def output_to(target: str, record: EventSource, *, is_csv: bool = False) -> Iterator[TextIO]:
    """Open the file `target` for UTF-8 text, or standard output if it is '-'.

    The file is compressed if its suffix says so. If the block raises, or calls `sys.exit`, an old
    file stays as it was.
    """
    if target == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        record.progress.enabled &= not sys.stdout.isatty()
        yield sys.stdout
        return
    with ExitStack() as stack:
        out = _opened(target, stack)
        if compression := compression_of(target):
            packed = _compressing(out.buffer, compression, Path(target).stem, stack)
            out = stack.enter_context(io.TextIOWrapper(packed, encoding="utf-8", newline=""))
        if is_csv:
            out.write("\ufeff")  # Without a byte order mark, Excel does not read UTF-8.
        yield out


def _opened(target: str, stack: ExitStack) -> TextIO:
    path = Path(target)
    try:
        if path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
            return stack.enter_context(path.open("w", encoding="utf-8", newline=""))
        check_may_write(path)
        return stack.enter_context(writing_whole(path))
    except OSError as error:
        raise CannotRun(f"Can't write {path.absolute()}: {error.strerror}.") from None


def _compressing(file: BinaryIO, compression: str, name: str, stack: ExitStack) -> IO[bytes]:
    from zipfile import ZIP_DEFLATED, ZipFile  # These are slow to import.

    from fsspec.compression import compr

    if compression == "zip":  # fsspec's zip would not compress, and would stop at 2 GB.
        zipped = stack.enter_context(ZipFile(file, "w", ZIP_DEFLATED))
        return zipped.open(name, "w", force_zip64=True)
    return cast("IO[bytes]", compr[compression](file, mode="wb"))
