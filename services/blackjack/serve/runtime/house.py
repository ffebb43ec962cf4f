"""Tables in this process, with their timers and, if wanted, a journal."""

import time

from blackjack.common.clock import wall_time
from blackjack.engine.inputs import SeedSource
from blackjack.engine.state import TableState
from blackjack.serve.runtime.intake import Refusal, read_command
from blackjack.serve.runtime.journal import Journal
from blackjack.serve.runtime.tables import CommandResult, Tables
from blackjack.serve.runtime.timers import Timers
from blackjack_contracts.commands import milliseconds
from blackjack_contracts.events import DeadLetter


class House:
    """`take` commands, and then `commit` to get their events. No command counts before that.

    With `commands_clock` the commands' own `time` is the only clock, and no window has a timer.
    """

    def __init__(
        self, seeds: SeedSource, journal: Journal | None = None, *, commands_clock: bool = False
    ) -> None:
        self.tables = Tables(seeds)
        self._journal = journal
        self._commands_clock = commands_clock
        self._timers = Timers()
        self._lines: list[bytes] = []
        self._touched: dict[str, TableState] = {}
        if journal:
            journal.replay(self.tables.fold)
            self._touched = dict(self.tables.by_id.unpacked)
            for answer in self.tables.halt_those_without_key(0 if commands_clock else wall_time()):
                self._note(answer)

    def take(self, raw: bytes) -> DeadLetter | None:
        envelope = read_command(raw)
        if isinstance(envelope, Refusal):
            return envelope.dead_letter(raw)
        if not self._commands_clock:
            envelope.time = wall_time()
        elif envelope.command.time:
            envelope.time = milliseconds(envelope.command.time)
        answer = self.tables.handle(envelope)
        if isinstance(answer, Refusal):
            return answer.dead_letter(raw)
        self._note(answer)
        return None

    def expire_due_windows(self) -> None:
        for expiry in self._timers.take_due(time.monotonic()):
            self.take(expiry.command)

    def seconds_to_next_expiry(self) -> float | None:
        due = self._timers.next_due()
        return None if due is None else max(0.0, due - time.monotonic())

    def commit(self) -> bytes:
        """Make the events since the last commit durable, and return them as JSON Lines."""
        events = b"\n".join([*self._lines, b""])
        if events and self._journal:
            self._journal.append(events)
        if not self._commands_clock:
            now = time.monotonic()
            for table in self._touched.values():
                self._timers.watch(table, now)
            self.tables.by_id.pack_idle(wall_time())
        self._lines, self._touched = [], {}
        return events

    def _note(self, answer: CommandResult) -> None:
        self._lines += answer.lines
        self._touched[answer.table.id] = answer.table
