"""The settled rounds of a selection, kept in a temporary file while their record is verified.

The verdict comes only at the record's end, and a row that is already in a pipe can't be taken back.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile

from blackjack.audit.alongside import verify_record
from blackjack.audit.checks import Checks
from blackjack.audit.verdict import Verdict
from blackjack.record.events import read_events
from blackjack.record.extract import Selection
from blackjack.record.lines import NumberedLine
from blackjack.record.repeats import Repeats
from blackjack.record.rounds import RecordedRound, RoundGatherer
from blackjack.record.scratch import no_room

BATCH_LINES = 1000  # Enough to be worth sending to another verifying process.


@contextmanager
def verified_rounds(
    lines: Iterable[NumberedLine], selection: Selection, checks: Checks, repeats: Repeats
) -> Iterator[tuple[Verdict, set[str], Iterator[NumberedLine]]]:
    """The verdict on all the `lines`, the tables that have such rounds, and those rounds' lines."""
    gatherer, tables, rest = RoundGatherer(), set[str](), iter(lines)

    def keep(rounds: Iterable[RecordedRound]) -> None:
        for round_ in rounds:
            players = {each["player"] for each in round_.of("player_settled")}
            if players and selection.player in (None, *players) and round_.time in selection.period:
                tables.add(round_.table)
                try:
                    kept.write(b"\n".join([*round_.lines, b""]))
                    kept.flush()
                except OSError as error:
                    raise no_room(error) from None

    def batches() -> Iterator[list[NumberedLine]]:
        while batch := list(islice(rest, BATCH_LINES)):
            for event, line in read_events(batch, selection.has_table, repeats):
                keep(gatherer.take(event, line))
            yield batch
        keep(gatherer.open.values())

    with TemporaryFile() as kept:
        verdict = verify_record(batches(), checks, period=selection.period)
        kept.seek(0)
        yield verdict, tables, enumerate((line.rstrip(b"\n") for line in kept), 1)
