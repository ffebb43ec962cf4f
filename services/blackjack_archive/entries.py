"""What the index says of a table, kept up from its events' types alone, with no engine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

import orjson

from blackjack.log.archive.manifest import Resume, TableEntry
from blackjack.log.marks import CONFIG_FIELDS, config_after
from blackjack_contracts.fields import Json


class Pending(NamedTuple):
    """A command that waits for its segment."""

    table: str
    lines: list[bytes]
    seq: int  # Of its first event.
    time: int
    types: set[str]


def commands_in(events: Iterable[tuple[Json, bytes]]) -> Iterator[Pending]:
    command = None
    for event, line in events:
        if command is None or "command" in event or event["table"] != command.table:
            if command:
                yield command
            command = Pending(event["table"], [], event["seq"], event["time"], set())
        command.lines.append(line)
        command.types.add(event["type"])
    if command:
        yield command


class Entries:
    def __init__(self, by_table: dict[str, TableEntry]) -> None:
        self.by_table = by_table
        self._configs: dict[bytes, Json] = {}  # Tables with the same rules share one object.

    def after(self, commands: Iterable[Pending], segment: int) -> dict[str, TableEntry]:
        """The entries of these commands' tables, once that segment holds them."""
        by_table: defaultdict[str, list[Pending]] = defaultdict(list)
        for command in commands:
            by_table[command.table].append(command)
        return {table: self._entry_after(own, segment) for table, own in by_table.items()}

    def _entry_after(self, commands: list[Pending], segment: int) -> TableEntry:
        first_time = commands[0].time
        has_bets, config, resume = False, None, Resume(segment, 1, first_time, None)
        if known := self.by_table.get(commands[0].table):
            first_time, has_bets, config, resume = known[-4:]
        for _, lines, seq, time, types in commands:
            if "round_ended" in types:
                resume, has_bets = Resume(segment, seq, time, config), False
            elif "bet_placed" in types:
                has_bets = True
            if "table_opened" in types or "rules_changed" in types:
                for event in map(orjson.loads, lines):
                    config = self._shared(config_after(config, {"rules": None} | event))
        head = (seq + len(lines) - 1, sha256(lines[-1]).hexdigest(), time)
        return TableEntry(*head, segment, first_time, has_bets, config, resume)

    def _shared(self, stated: Json | None) -> Json | None:
        if stated is None:
            return None
        config = {name: stated.get(name) for name in CONFIG_FIELDS}
        return self._configs.setdefault(orjson.dumps(config), config)
