"""Text files as people save them: UTF-8 or UTF-16, with a BOM or none, and any line ends."""

import codecs
import io
import json
from pathlib import Path

from blackjack.common.errors import CannotRun

SMALL_FILE_BYTES_MAX = 1_048_576  # Settings, keys and price lists are a few KB.
START_BYTES = 4  # This many bytes show a text's encoding.


def decoder_for(start: bytes, errors: str = "strict") -> io.IncrementalNewlineDecoder:
    """Make a decoder for a text that begins with `start`. It drops a BOM and unifies line ends."""
    decoder = codecs.getincrementaldecoder(json.detect_encoding(start))(errors)
    return io.IncrementalNewlineDecoder(decoder, translate=True)


def read_small_file(path: Path, what: str, errors: str = "strict") -> str:
    """Return the file's text. `what` names the file in errors, which never quote it."""
    try:
        with path.open("rb") as file:
            data = file.read(SMALL_FILE_BYTES_MAX + 1)
    except OSError as error:
        raise CannotRun(f"Can't read the {what} {path}: {error.strerror}.") from None
    if len(data) > SMALL_FILE_BYTES_MAX:
        raise CannotRun(
            f"The {what} {path} is over {SMALL_FILE_BYTES_MAX} bytes, which is too large. "
            "Check that it is the right file."
        )
    try:
        return decoder_for(data, errors).decode(data, final=True).rstrip("\x1a")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CannotRun(f"Line {line} of the {what} {path} isn't text: save it as UTF-8.") from None
