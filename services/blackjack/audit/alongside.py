"""Reading a record for a report or a statement, and verifying it in the same pass."""

import shutil
import sys
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from blackjack.audit.parallel import verify_batches
from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import SummingUp
from blackjack.common.processes import cores
from blackjack.common.text import NumberedLine
from blackjack.engine.event_data import Json
from blackjack.log.events import read_events
from blackjack.log.source import EventSource
from blackjack.reports.heading import verification_words

_STYLES = {"pass": "bold green", "partial": "bold yellow", "fail": "bold white on red"}
_FILE_COLUMNS = 140  # A file has no width to keep to, so rows stay on one line.


def read_verified(record: EventSource, take: Callable[[Json, bytes], None]) -> Verdict:
    def batches() -> Iterator[list[NumberedLine]]:
        for batch in record.batches():
            for event, line in read_events(batch):
                take(event, line)
            if batch:
                yield batch

    summing = SummingUp()
    verify_batches(batches(), summing, (), cores(), is_whole=True)
    return summing.verdict()


def plain_console() -> Console:
    """One that reads nothing in the text as markup."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else _FILE_COLUMNS
    return Console(highlight=False, markup=False, emoji=False, width=width)


def verification_text(verification: Json) -> Text:
    label, sentence = verification_words(verification)
    return Text.assemble((f"{label}.", _STYLES[verification["result"]]), " ", sentence)
