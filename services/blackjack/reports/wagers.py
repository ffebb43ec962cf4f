"""A record as rows for a spreadsheet: one for each wager that was settled."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from tempfile import TemporaryFile

from blackjack.audit.checks import Checks
from blackjack.audit.reading import verify_record
from blackjack.audit.verdict import Verdict
from blackjack.common.amounts import major_units
from blackjack.record.events import read_events
from blackjack.record.extract import Selection
from blackjack.record.lines import NumberedLine
from blackjack.record.repeats import Repeats
from blackjack.record.rounds import RecordedRound, RoundGatherer, read_rounds
from blackjack.record.scratch import no_room
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.fields import Json

BATCH_LINES = 1000  # Enough to be worth sending to another verifying process.

FORMAT_VERSION = 1
COLUMNS = (
    *("time", "table", "round", "round_id", "seq", "player", "ref", "kind", "hand", "cards"),
    *("dealer_cards", "outcome", "currency", "stake", "payout", "net"),
    *("stake_minor", "payout_minor", "v"),
)


@contextmanager
def verified_rounds(
    lines: Iterable[NumberedLine], selection: Selection, checks: Checks, repeats: Repeats
) -> Iterator[tuple[Verdict, set[str], Iterator[NumberedLine]]]:
    """Verify the lines, and keep the selection's settled rounds in a temporary file meanwhile.

    The verdict comes only at the record's end, and a row that is already in a pipe can't be taken
    back. This gives the verdict, the tables that have such rounds, and those rounds' lines.
    """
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


def wager_rows(
    lines: Iterable[NumberedLine],
    selection: Selection,
    meta_keys: Sequence[str] = (),
) -> Iterator[list[object]]:
    """Yield a row for each wager, with the COLUMNS and then a cell for each of `meta_keys`."""
    for round_ in read_rounds(lines, selection.has_table):
        settlements = [
            each
            for each in round_.of("player_settled")
            if selection.player in (None, each["player"])
        ]
        if settlements and round_.time in selection.period:
            view = round_.view()
            for settled in settlements:
                time = selection.period.iso(settled["time"])
                meta = [(settled.get("meta") or {}).get(key, "") for key in meta_keys]
                yield from ([time, *row, *meta] for row in _rows(round_, settled, view))


def _rows(round_: RecordedRound, settled: Json, view: RoundView) -> Iterator[list[object]]:
    currency = settled["currency"]
    for line in settled["lines"]:
        hand, stake, payout = line["hand"], line["stake"], line["payout"]
        yield [
            *(round_.table, round_.number, round_.id, settled["seq"], settled["player"]),
            *(line["ref"], line["kind"], hand),
            *(" ".join(each.cards) for each in (view.hand(hand), view.dealer)),
            *(line["outcome"], currency),
            *(major_units(n, currency) for n in (stake, payout, payout - stake)),
            *(stake, payout, FORMAT_VERSION),
        ]
