"""Part of a record, as whole rounds that still verify.

Events keep their stored bytes. Where rounds are left out, a mark says so and states the table's
rules. A gap that was in the record already gets no mark, so an export can't launder it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from blackjack.log.commands import RecordedCommand, read_commands
from blackjack.log.events import player_of, read_events
from blackjack.log.lines import NumberedLine
from blackjack.log.marks import config_after, is_extract_mark, mark_line
from blackjack.log.period import Period
from blackjack_contracts.fields import Json


@dataclass(frozen=True, slots=True)
class Selection:
    """Which rounds are wanted. No tables means all of them."""

    tables: frozenset[str] = frozenset()
    player: str | None = None
    period: Period = field(default_factory=Period)

    def has_table(self, table: str) -> bool:
        return not self.tables or table in self.tables

    @property
    def takes_whole_tables(self) -> bool:
        return self.player is None and self.period.start is None and self.period.end is None


def extract(lines: Iterable[NumberedLine], selection: Selection) -> Iterator[bytes]:
    events = read_events(lines, selection.has_table)
    if selection.takes_whole_tables:
        yield from (line for _, line in events)
        return
    cutters: dict[str, _Cutter] = {}
    for command in read_commands(events):
        if (table := command.events[0]["table"]) not in cutters:
            cutters[table] = _Cutter(table, selection)
        yield from cutters[table].take(command)
    for cutter in cutters.values():
        yield from cutter.decide()


class _Cutter:
    """Holds a table's lines since its last round ended, until it knows if they are wanted."""

    def __init__(self, table: str, selection: Selection) -> None:
        self._table, self._selection = table, selection
        self._config: Json | None = None  # Of the round that is held.
        self._next_config: Json | None = None
        self._held: list[bytes] = []
        self._first_seq = self._time = 0
        self._has_player = self._has_skipped = False

    def take(self, command: RecordedCommand) -> Iterator[bytes]:
        if is_extract_mark(mark := command.events[0]):
            yield from self.decide()
            self._config = self._next_config = config_after(None, mark)
            self._has_skipped = True
            return
        for place, (event, line) in enumerate(zip(*command, strict=True)):
            self._hold(event, line)
            if event["type"] == "round_ended" and (wanted := self.decide()):
                yield from (*wanted, *command.lines[place + 1 :])  # A command is never cut.
                return

    def _hold(self, event: Json, line: bytes) -> None:
        self._next_config = config_after(self._next_config, event)
        if event["type"] in ("table_opened", "round_opened"):
            self._config = self._next_config
        if event["type"] == "table_opened" and self._has_skipped:
            self._held = []  # What lies between two rounds belongs with the one left out.
        if not self._held:
            self._first_seq = event["seq"]
        self._held.append(line)
        self._time = event["time"]
        self._has_player |= player_of(event) == self._selection.player

    def decide(self) -> list[bytes]:
        held, selection = self._held, self._selection
        is_wanted = self._time in selection.period and (self._has_player or not selection.player)
        self._held, self._has_player = [], False
        if not held:
            return []
        if is_wanted and self._has_skipped:
            held.insert(0, mark_line(self._table, self._first_seq, self._config))
        self._has_skipped = not is_wanted
        return held if is_wanted else []
