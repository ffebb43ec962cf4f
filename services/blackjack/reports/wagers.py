"""A record as rows for a spreadsheet: one for each wager that was settled."""

from collections.abc import Iterable, Iterator
from decimal import Decimal

from blackjack.common.amounts import format_amount
from blackjack.common.text import NumberedLine
from blackjack.engine.event_data import Json
from blackjack.log.events import RecordedRound, read_rounds
from blackjack.log.extract import Selection
from blackjack.reports.explain.felt import Felt

FORMAT_VERSION = 1
COLUMNS = (
    *("time", "table", "round", "round_id", "seq", "player", "ref", "kind", "hand", "cards"),
    *("dealer_cards", "outcome", "currency", "stake", "payout", "net"),
    *("stake_minor", "payout_minor", "v"),
)


def ledger(lines: Iterable[NumberedLine], selection: Selection) -> Iterator[list[object]]:
    for round_ in read_rounds(lines):
        if selection.has_table(round_.table) and round_.time in selection.period:
            felt = Felt(None)
            for event in round_.events:
                felt.take(event)
                if event["type"] == "player_settled" and selection.player in (
                    None,
                    event["player"],
                ):
                    time = selection.period.iso(event["time"])
                    yield from ([time, *row] for row in _rows(round_, event, felt))


def _rows(round_: RecordedRound, settled: Json, felt: Felt) -> Iterator[list[object]]:
    currency = settled["currency"]
    for line in settled["lines"]:
        hand, stake, payout = line["hand"], line["stake"], line["payout"]
        yield [
            *(round_.table, round_.number, round_.id, settled["seq"], settled["player"]),
            *(line["ref"], line["kind"], hand),
            *(" ".join(each.cards) for each in (felt.hand(hand), felt.dealer)),
            *(line["outcome"], currency),
            *(Decimal(format_amount(n, currency)) for n in (stake, payout, payout - stake)),
            *(stake, payout, FORMAT_VERSION),
        ]
