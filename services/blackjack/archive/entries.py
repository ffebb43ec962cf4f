"""Keeping each table's entry in the index up to date, from its events alone and with no engine."""

import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

import orjson

from blackjack.record.archive.manifest import Resume, TableEntry
from blackjack.record.continuity import TableHead
from blackjack.record.follower.projection import CommandEvents
from blackjack.record.gap_marker import CONFIG_FIELDS, config_after
from blackjack.record.stored import canonical
from blackjack_contracts.fields import Json

_NOTED_TYPES = frozenset({"round_ended", "bet_placed", "table_opened", "rules_changed"})


class Pending(NamedTuple):
    """A command that waits for its segment. Its parsed events would take too much memory."""

    table: str
    lines: list[bytes]
    size: int  # In bytes.
    seq: int  # Of its first event, as `time` is.
    time: int
    last_time: int  # The same as `time`, unless the record is damaged.
    types: tuple[str, ...]  # Those of its events' types that change its table's entry.


def as_pending(command: CommandEvents) -> Pending:
    first, lines, size = command[0][0], [], 0
    types: tuple[str, ...] = ()
    for event, line in command:
        lines.append(line)
        size += len(line)
        if event["type"] in _NOTED_TYPES:
            types += (event["type"],)
    return Pending(first["table"], lines, size, first["seq"], first["time"], event["time"], types)


class Entries:
    """Each table's entry. There may be very many, so each is kept as packed bytes."""

    def __init__(self, entries: Iterable[tuple[str, TableEntry]] = ()) -> None:
        self._rows: dict[str, bytes] = {}
        self._configs: list[Json | None] = [None]  # Tables with the same rules share one.
        self._numbers: dict[bytes, int] = {}  # Each config's index in that list, by its text.
        self.update(entries)

    def update(self, entries: Iterable[tuple[str, TableEntry]]) -> None:
        for table, (*own, now, (*resume, then)) in entries:
            configs = self._number_of(now), self._number_of(then)
            self._rows[table] = marshal.dumps((own, resume, configs))

    def get(self, table: str) -> TableEntry | None:
        return self._unpacked(row) if (row := self._rows.get(table)) else None

    def heads(self, tables: Iterable[str]) -> dict[str, TableHead]:
        rows = self._rows
        return {t: TableHead._make(marshal.loads(rows[t])[0][:3]) for t in tables if t in rows}

    def items(self) -> Iterator[tuple[str, TableEntry]]:
        return ((table, self._unpacked(row)) for table, row in self._rows.items())

    def items_with(self, later: "Entries") -> Iterator[tuple[str, TableEntry]]:
        """The entries as they would be after an update with `later`."""
        for table in self._rows:
            if table not in later._rows:
                yield table, self._unpacked(self._rows[table])
        yield from later.items()

    def after(self, commands: Iterable[Pending], segment: int) -> "Entries":
        """The entries of these commands' tables, once that segment holds them."""
        by_table: defaultdict[str, list[Pending]] = defaultdict(list)
        for command in commands:
            by_table[command.table].append(command)
        return Entries((table, self._entry_after(own, segment)) for table, own in by_table.items())

    def _entry_after(self, commands: list[Pending], segment: int) -> TableEntry:
        first_time = commands[0].time
        has_bets, config, resume = False, None, Resume(segment, 1, first_time, None)
        if known := self.get(commands[0].table):
            first_time, has_bets, config, resume = known[-4:]
        for _, lines, _, seq, time, _, types in commands:
            if "round_ended" in types:
                resume, has_bets = Resume(segment, seq, time, config), False
            elif "bet_placed" in types:
                has_bets = True
            if "table_opened" in types or "rules_changed" in types:
                for event in map(orjson.loads, lines):
                    config = _config_in(config_after(config, {"rules": None} | event))
        head = (seq + len(lines) - 1, sha256(lines[-1]).hexdigest(), commands[-1].last_time)
        return TableEntry(*head, segment, first_time, has_bets, config, resume)

    def _unpacked(self, row: bytes) -> TableEntry:
        own, resume, (now, then) = marshal.loads(row)
        configs = self._configs
        return TableEntry._make([*own, configs[now], Resume._make([*resume, configs[then]])])

    def _number_of(self, config: Json | None) -> int:
        if config is None:
            return 0
        number = self._numbers.setdefault(canonical(config), len(self._configs))
        if number == len(self._configs):
            self._configs.append(config)
        return number


def _config_in(stated: Json | None) -> Json | None:
    return None if stated is None else {name: stated.get(name) for name in CONFIG_FIELDS}
