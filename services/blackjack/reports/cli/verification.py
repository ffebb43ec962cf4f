"""What a report and a statement both print: whether the record verifies."""

from rich.console import Console
from rich.text import Text

from blackjack.audit.heading import verification_words
from blackjack.common.terminal.console import plain_console
from blackjack_contracts.fields import Json

_STYLES = {"pass": "bold green", "partial": "bold yellow", "fail": "bold white on red"}
_FILE_COLUMNS = 140  # A file has no width to keep to, so rows stay on one line.


def report_console() -> Console:
    return plain_console(piped_width=_FILE_COLUMNS)


def verification_text(verification: Json) -> Text:
    label, sentence = verification_words(verification)
    return Text.assemble((f"{label}.", _STYLES[verification["result"]]), " ", sentence)
