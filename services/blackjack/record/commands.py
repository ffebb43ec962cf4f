"""Grouping events by the command that caused them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from blackjack.record.gap_marker import is_gap_marker
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import PLAYERS_MAX

COMMAND_EVENTS_MAX = PLAYERS_MAX + 1000  # A settlement for each bettor, and the cards before it.


class RecordedCommand(NamedTuple):
    events: list[Json]
    lines: list[bytes]

    @property
    def is_whole(self) -> bool:
        return self.events[-1].get("end") is True


class CommandGatherer:
    """Groups events that come one command after another, as one table's or a journal's do."""

    def __init__(self) -> None:
        self._events: list[Json] = []
        self._lines: list[bytes] = []

    def take(self, event: Json, line: bytes) -> Sequence[RecordedCommand]:
        """Add an event, and return the commands that it finishes or shows to be cut short."""
        done = self.flush() if self._events and "command" in event else ()
        self._events.append(event)
        self._lines.append(line)
        if event.get("end") is True or len(self._events) > COMMAND_EVENTS_MAX:
            return (*done, *self.flush())
        return done

    def flush(self) -> Sequence[RecordedCommand]:
        """Return the unfinished command, if there is one, and forget it."""
        command = RecordedCommand(self._events, self._lines)
        self._events, self._lines = [], []
        return (command,) if command.events else ()


def read_commands(events: Iterable[tuple[Json, bytes]]) -> Iterator[RecordedCommand]:
    """Every table's commands, even unfinished ones. A gap marker comes as a command of its own."""
    gatherers: defaultdict[str, CommandGatherer] = defaultdict(CommandGatherer)
    for event, line in events:
        gatherer = gatherers[event["table"]]
        if is_gap_marker(event):
            yield from (*gatherer.flush(), RecordedCommand([event], [line]))
        else:
            yield from gatherer.take(event, line)
    for gatherer in gatherers.values():
        yield from gatherer.flush()
