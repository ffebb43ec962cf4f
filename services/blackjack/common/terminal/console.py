"""The console that commands print on. It works in any encoding, and shows text as it is."""

import codecs
import io
import sys

from rich.console import Console

# Each sign has a substitute of one character, so that columns stay in line.
_AS_ASCII = str.maketrans("♣♦♥♠╭╮╰╯─│┄┆━▶→·…—✓✗", "cdhs..''-|.:=>>-~-+x")


def _as_ascii(error: UnicodeError) -> tuple[bytes, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    signs = error.object[error.start : error.end]
    return signs.translate(_AS_ASCII).encode("ascii", "replace"), error.end


codecs.register_error("as_ascii", _as_ascii)


def plain_console(piped_width: int | None = None) -> Console:
    """Return a console for standard output that reads nothing in the text as markup.

    A sign that the output's encoding lacks, such as a suit, is printed as an ASCII character.
    `piped_width` is the width of output that goes to a file or a pipe.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="as_ascii")
    console = Console(highlight=False, markup=False, emoji=False)
    if piped_width and not console.is_terminal:
        console.width = piped_width
    return console
