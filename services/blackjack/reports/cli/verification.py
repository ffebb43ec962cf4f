"""What a report and a statement both print: whether the record verifies."""

import shutil
import sys

from rich.console import Console
from rich.text import Text

from blackjack.audit.heading import verification_words
from blackjack_contracts.fields import Json

_STYLES = {"pass": "bold green", "partial": "bold yellow", "fail": "bold white on red"}
_FILE_COLUMNS = 140  # A file has no width to keep to, so rows stay on one line.


def plain_console() -> Console:
    """One that reads nothing in the text as markup."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _FILE_COLUMNS
    return Console(highlight=False, markup=False, emoji=False, width=width)


def verification_text(verification: Json) -> Text:
    label, sentence = verification_words(verification)
    return Text.assemble((f"{label}.", _STYLES[verification["result"]]), " ", sentence)
