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
    prev: str  # Of its first event.


# What a segment does to one table's entry. A worker finds it without knowing that entry. It is a
# plain tuple, since a named one takes several times as long to pickle.
Change = tuple[
    str,  # The table.
    tuple[int, str, int],  # The seq, prev and time of its first event in the segment.
    tuple[int, str, int],  # Its head after the segment.
    bool | None,  # Whether its open round has bets, or None if that is as before.
    tuple[int, int] | None,  # The seq and time of the last command that ended a round, if any did.
    list[bytes],  # The lines of the commands before that one which may change its config.
    list[bytes],  # The same, of that command and later ones.
]


def as_pending(command: CommandEvents) -> Pending:
    first, lines, size = command[0][0], [], 0
    types: tuple[str, ...] = ()
    for event, line in command:
        lines.append(line)
        size += len(line)
        if event["type"] in _NOTED_TYPES:
            types += (event["type"],)
    times = first["time"], event["time"]
    return Pending(first["table"], lines, size, first["seq"], *times, types, first["prev"])


def changes_in(commands: Iterable[Pending]) -> list[Change]:
    by_table: defaultdict[str, list[Pending]] = defaultdict(list)
    for command in commands:
        by_table[command.table].append(command)
    return list(map(_change_by, by_table.values()))


def _change_by(commands: list[Pending]) -> Change:
    has_bets, ended, earlier, later = None, None, list[bytes](), list[bytes]()
    for _, lines, _, seq, time, _, types, _ in commands:
        if "round_ended" in types:
            has_bets, ended, earlier, later = False, (seq, time), earlier + later, []
        elif "bet_placed" in types:
            has_bets = True
        if "table_opened" in types or "rules_changed" in types:
            later += lines
    first, last = commands[0], commands[-1]
    head = seq + len(lines) - 1, sha256(lines[-1]).hexdigest(), last.last_time
    return first.table, (first.seq, first.prev, first.time), head, has_bets, ended, earlier, later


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

    def after(self, changes: Iterable[Change], segment: int) -> "Entries | None":
        """The changed tables' entries, once that segment holds their events.

        It is None if the events of any table do not follow its entry here.
        """
        later = Entries()
        later._configs, later._numbers = self._configs, self._numbers
        for table, (seq, prev, time), head, has_bets, ended, before, after in changes:
            if row := self._rows.get(table):
                (last_seq, last_hash, _, _, time, had_bets), resume, (now, then) = marshal.loads(
                    row
                )
            else:
                last_seq, last_hash, had_bets, resume, now, then = 0, prev, False, None, 0, 0
            if seq != last_seq + 1 or prev != last_hash:
                return None
            if ended:
                resume = segment, *ended
                now = then = self._config_after(now, before) if before else now
            now = self._config_after(now, after) if after else now
            own = *head, segment, time, had_bets if has_bets is None else has_bets
            later._rows[table] = marshal.dumps((own, resume or (segment, 1, time), (now, then)))
        return later

    def merge(self, later: "Entries") -> None:
        """Take in the entries that `after` gave."""
        self._rows |= later._rows

    def _config_after(self, number: int, lines: list[bytes]) -> int:
        config = self._configs[number]
        for event in map(orjson.loads, lines):
            config = _config_in(config_after(config, {"rules": None} | event))
        return self._number_of(config)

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
