"""The tables there are. Nothing but the record knows them all."""

import re

from blackjack.common.errors import CannotRun
from blackjack.log.progress import Progress
from blackjack.log.source import EventSource
from blackjack_contracts import Connection, TableOpened, UpgradeNeeded, parse_event
from blackjack_contracts.client import TableView

# Only these few events are worth parsing. The service writes no spaces, and escapes users' quotes.
_CHANGES_STATUS = re.compile(
    rb'"type":"(?:table_(?:opened|closing|closed|halted|resumed)'
    rb'|round_(?:opened|ended)|rules_changed)"'
)


def read_tables(connection: Connection, progress: Progress) -> dict[str, TableView]:
    """By name. The views have each table's status, rules and open round, but no cards or bets."""
    views: dict[str, TableView] = {}
    with EventSource(None, connection, progress) as record:
        for number, line in record.lines():
            if not _CHANGES_STATUS.search(line):
                continue
            try:
                event = parse_event(line)
            except UpgradeNeeded as error:
                raise CannotRun(str(error)) from None
            except ValueError:
                raise CannotRun(
                    f"Record {number} of {record.name} is not an event: "
                    "'blackjack audit verify' says more."
                ) from None
            if view := views.get(event.table):
                view.apply(event)
            elif isinstance(event, TableOpened):
                views[event.table] = TableView.starting_at(event)
    return dict(sorted(views.items()))
