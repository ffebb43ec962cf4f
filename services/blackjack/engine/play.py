"""One command, played to the point where the croupier waits again.

`answer` decides whether the command counts, `evolve` applies each event, and `advance` makes the
croupier's next move. The service, the pipe, the simulator and the auditor all come through here.
"""

from blackjack.engine.config import full_rules, terms_of
from blackjack.engine.croupier import advance
from blackjack.engine.decide import answer, answer_in_fault
from blackjack.engine.event_data import Fact
from blackjack.engine.evolve import evolve
from blackjack.engine.idempotency import remember
from blackjack.engine.inputs import Order, Vault
from blackjack.engine.state import Table
from blackjack_contracts.commands import OpenTable


def new_table(command: OpenTable) -> Table:
    """A table with no history, closed until `command` is played on it."""
    rules = full_rules(command.mode, command.rules)
    return Table(command.table, terms_of(command.mode, command.currency, rules))


def play(table: Table, order: Order, vault: Vault) -> list[Fact]:
    """Change the table in place, and return what happened. `chain.seal` must follow."""
    if order.time > table.time:
        table.time = order.time
    step = answer(table, order, vault)
    remember(table, order.body, step[0]["type"], table.seq + 1)
    facts: list[Fact] = []
    cause = order.command.id
    while step:
        for fact in step:
            evolve(table, fact)
        facts += step
        step = advance(table, cause, vault)
    return facts


def halt(table: Table, order: Order, reason: str) -> list[Fact]:
    """In place of `play`: refuse the command, and stop the table until an operator acts."""
    table.time = max(table.time, order.time)
    facts: list[Fact] = [answer_in_fault(table, order), {"type": "table_halted", "reason": reason}]
    remember(table, order.body, facts[0]["type"], table.seq + 1)
    for fact in facts:
        evolve(table, fact)
    return facts
