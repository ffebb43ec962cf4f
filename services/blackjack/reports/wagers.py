"""A record as rows for a spreadsheet: one for each wager that was settled."""

from collections.abc import Iterable, Iterator, Sequence

from blackjack.common.amounts import major_units
from blackjack.record.extract import Selection
from blackjack.record.lines import NumberedLine
from blackjack.record.repeats import Repeats
from blackjack.record.rounds import RecordedRound, read_rounds
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.fields import Json

FORMAT_VERSION = 1
COLUMNS = (
    *("time", "table", "round", "round_id", "seq", "player", "ref", "kind", "hand", "cards"),
    *("dealer_cards", "outcome", "currency", "stake", "payout", "net"),
    *("stake_minor", "payout_minor", "v"),
)


def wager_rows(
    lines: Iterable[NumberedLine],
    selection: Selection,
    meta_keys: Sequence[str] = (),
    repeats: Repeats | None = None,
) -> Iterator[list[object]]:
    """Under COLUMNS, and then one for each of `meta_keys`."""
    for round_ in read_rounds(lines, selection.has_table, repeats):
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
