"""What the index says of a table, kept up from its events' types alone, with no engine."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

import orjson

from blackjack.log.archive.manifest import Resume, TableEntry
from blackjack.log.marks import config_after
from blackjack_contracts.fields import Json

_CONFIG_FIELDS = ("mode", "currency", "rules")


class Pending(NamedTuple):
    """An event that waits for its segment. It is parsed again only if it states the rules."""

    table: str
    line: bytes
    seq: int
    time: int
    type: str
    begins_command: bool

    @classmethod
    def of(cls, event: Json, line: bytes) -> "Pending":
        return cls(
            event["table"], line, event["seq"], event["time"], event["type"], "command" in event
        )


class Entries:
    def __init__(self, by_table: dict[str, TableEntry]) -> None:
        self.by_table = by_table
        self._configs: dict[bytes, Json] = {}  # Tables with the same rules share one object.

    def after(self, events: Iterable[Pending], segment: int) -> dict[str, TableEntry]:
        """The entries of these events' tables, once that segment holds them."""
        by_table: dict[str, list[Pending]] = {}
        for event in events:
            by_table.setdefault(event.table, []).append(event)
        return {table: self._entry_after(own, segment) for table, own in by_table.items()}

    def _entry_after(self, events: list[Pending], segment: int) -> TableEntry:
        first_time, last = events[0].time, events[-1]
        has_bets, config, resume = False, None, Resume(segment, 1, first_time, None)
        if known := self.by_table.get(last.table):
            *_, first_time, has_bets, config, resume = known
        command = resume
        for event in events:
            if event.begins_command:
                command = Resume(segment, event.seq, event.time, config)
            if event.type == "round_ended":
                resume, has_bets = command, False
            elif event.type == "bet_placed":
                has_bets = True
            elif event.type in ("table_opened", "rules_changed"):
                stated = {"rules": None} | orjson.loads(event.line)
                config = self._shared(config_after(config, stated))
        head = (last.seq, sha256(last.line).hexdigest(), last.time)
        return TableEntry(*head, segment, first_time, has_bets, config, resume)

    def _shared(self, stated: Json | None) -> Json | None:
        if stated is None:
            return None
        config = {name: stated.get(name) for name in _CONFIG_FIELDS}
        return self._configs.setdefault(orjson.dumps(config), config)
