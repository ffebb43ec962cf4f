"""One command, played to the point where the croupier waits again.

`decide` says whether the command counts, `evolve` applies each event, and `advance` makes the
croupier's next move. The service, the pipe, the simulator and the auditor all come through here.
"""

from blackjack.engine.config import config_of, full_rules
from blackjack.engine.control import with_edition
from blackjack.engine.croupier import advance
from blackjack.engine.decide import decide, decide_in_fault
from blackjack.engine.evolve import evolve
from blackjack.engine.idempotency import remember
from blackjack.engine.inputs import CommandEnvelope, SeedSource, arrival_of
from blackjack.engine.state import TableState
from blackjack_contracts.commands import OpenTable
from blackjack_contracts.event_data import EventData


def new_table(command: OpenTable) -> TableState:
    """Make a table with no history. It is closed until `command` is played on it."""
    rules = full_rules(command.mode, command.rules)
    return TableState(command.table, config_of(command.mode, command.currency, rules))


def play(table: TableState, envelope: CommandEnvelope, seeds: SeedSource) -> list[EventData]:
    """Change the table in place, and return what happened. `chain.seal` must follow."""
    if envelope.time > table.time:
        table.time = envelope.time
    step = decide(table, envelope, seeds)
    if envelope.command.type == "open_table":
        step[0] = with_edition(step[0], envelope)
    remember(table, envelope.body, step[0]["type"], table.seq + 1)
    if step[0]["type"] == "bet_placed":
        table.open_round().bet_time = arrival_of(envelope, table)
    events: list[EventData] = []
    cause = envelope.command.id
    while step:
        for event in step:
            evolve(table, event)
        events += step
        step = advance(table, cause, seeds)
    return events


def halt(table: TableState, envelope: CommandEnvelope, reason: str) -> list[EventData]:
    """Refuse the command instead of playing it, and stop the table until an operator acts."""
    table.time = max(table.time, envelope.time)
    events: list[EventData] = [
        with_edition(decide_in_fault(table, envelope), envelope),
        {"type": "table_halted", "reason": reason},
    ]
    remember(table, envelope.body, events[0]["type"], table.seq + 1)
    for event in events:
        evolve(table, event)
    return events
