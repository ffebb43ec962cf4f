"""Reading a record for a report or a statement, and verifying it in the same pass."""

from collections.abc import Callable, Iterator

from blackjack.audit.parallel import verify_batches
from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import SummingUp
from blackjack.common.processes import cores
from blackjack.log.events import read_events
from blackjack.log.lines import NumberedLine
from blackjack.log.source import EventSource
from blackjack_contracts.fields import Json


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
