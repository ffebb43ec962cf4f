"""Extracting part of a record, as whole rounds that still verify.

Events keep their stored bytes. Where rounds are left out, a gap marker says so and states the
table's rules. A gap that was in the record already gets no marker, so an export can't hide it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf

from blackjack.common.wording import printable
from blackjack.record.commands import RecordedCommand, read_commands
from blackjack.record.events import player_of, read_events
from blackjack.record.gap_marker import config_after, gap_marker_line, is_gap_marker
from blackjack.record.lines import NumberedLine
from blackjack.record.period import Period
from blackjack.record.repeats import Repeats
from blackjack_contracts.fields import Json


@dataclass(frozen=True, slots=True)
class Selection:
    """Which rounds are wanted. If it names no tables, it wants every table."""

    tables: frozenset[str] = frozenset()
    player: str | None = None
    period: Period = field(default_factory=Period)

    def has_table(self, table: str) -> bool:
        return not self.tables or table in self.tables

    @property
    def takes_whole_tables(self) -> bool:
        return self.player is None and self.period.start is None and self.period.end is None


def extract(
    lines: Iterable[NumberedLine],
    selection: Selection,
    kept: Iterable[tuple[str, int]] = (),
    repeats: Repeats | None = None,
) -> Iterator[bytes]:
    """The selected lines. Each of `kept` is the table and seq of a head from an earlier audit.

    The period is widened to reach each such head without a gap.
    """
    events = read_events(lines, selection.has_table if selection.tables else None, repeats)
    if selection.takes_whole_tables:
        yield from (line for _, line in events)
        return
    seqs: defaultdict[str, list[int]] = defaultdict(list)
    for table, seq in kept:
        seqs[printable(table)].append(seq)
    cutters: dict[str, _Cutter] = {}
    for command in read_commands(events):
        if (table := command.events[0]["table"]) not in cutters:
            cutters[table] = _Cutter(table, selection, seqs.get(printable(table), ()))
        yield from cutters[table].take(command)
    for cutter in cutters.values():
        yield from cutter.decide(is_last=True)


class _Cutter:
    """Holds a table's lines since its last round ended, until it knows whether they are wanted.

    They are wanted if any moment from that round's end to their own end is in the period. So the
    rounds that are open at the period's two ends are kept, and they show that nothing between them
    is left out. A table that has been idle since before the period is kept only if it has bets.
    """

    def __init__(self, table: str, selection: Selection, kept: Sequence[int]) -> None:
        self._table, self._selection = table, selection
        self._first_head, self._last_head = min(kept, default=inf), max(kept, default=0)
        self._config: Json | None = None  # That of the round that is held.
        self._next_config: Json | None = None
        self._held: list[bytes] = []
        self._first_seq = self._seq = self._time = 0
        self._since: int | None = None  # When the last round ended, or the record began.
        self._has_player = self._has_bets = self._has_skipped = False

    def take(self, command: RecordedCommand) -> Iterator[bytes]:
        if is_gap_marker(marker := command.events[0]):
            yield from self.decide()
            self._config = self._next_config = config_after(None, marker)
            self._has_skipped, self._since = True, None
            return
        for index, (event, line) in enumerate(zip(*command, strict=True)):
            self._hold(event, line)
            if event["type"] == "round_ended" and (wanted := self.decide()):
                yield from (*wanted, *command.lines[index + 1 :])  # A command is never cut.
                return

    def _hold(self, event: Json, line: bytes) -> None:
        kind = event["type"]
        self._next_config = config_after(self._next_config, event)
        if kind == "table_opened" and self._has_skipped and self._selection.player:
            self._held = []  # What lies between two rounds belongs with the one left out.
        if not self._held:
            self._first_seq = event["seq"]
        if kind in ("table_opened", "round_opened"):
            self._config = self._next_config
        self._held.append(line)
        self._seq, self._time = event["seq"], event["time"]
        if self._since is None:
            self._since = self._time
        self._has_bets |= kind == "bet_placed"
        self._has_player |= player_of(event) == self._selection.player

    def decide(self, *, is_last: bool = False) -> list[bytes]:
        held = self._held
        is_wanted = self._is_in_reach(is_last) and (self._has_player or not self._selection.player)
        self._held, self._since = [], self._time
        self._has_player = self._has_bets = False
        if not held:
            return []
        if is_wanted and self._has_skipped:
            held.insert(0, gap_marker_line(self._table, self._first_seq, self._config))
        self._has_skipped = not is_wanted
        return held if is_wanted else []

    def _is_in_reach(self, is_last: bool) -> bool:
        start, end = self._selection.period.start, self._selection.period.end
        has_begun = start is None or self._time >= start or (is_last and self._has_bets)
        is_over = end is not None and (self._since or 0) >= end
        return (has_begun or self._seq >= self._first_head) and (
            not is_over or self._first_seq <= self._last_head
        )
