"""The rows that a batch of events changes. It does no I/O, and batch sizes don't affect it."""

from dataclasses import dataclass, field
from typing import assert_never

import orjson

from blackjack.api.lookups import LOOKED_UP_TYPES, Lookups
from blackjack.api.packing import pack
from blackjack.common.errors import CannotRun
from blackjack.record.events import AUDIT_ADVICE
from blackjack_contracts import event_data as data
from blackjack_contracts.client.view import StatusEvent, status_after
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.events import INERT_TYPES
from blackjack_contracts.fields import Json, Mode, TableStatus

TAIL_BYTES_MAX = 32_768  # Each batch writes the tail again. Most rounds are under a quarter of it.


@dataclass
class TableRow:
    table_id: str

    # These seldom change, and some are indexed, so they are written only when they do.
    mode: Mode
    currency: str
    status: TableStatus = "open"
    status_after_halt: TableStatus = "open"
    player: str | None = None  # The rule of that name.
    next_player: str | None = None
    rules_seq: int = 0
    next_rules_seq: int = 0  # The same, unless a change waits for the round's end.

    seq: int = 0
    hash: str = ""
    time: int = 0
    changed_seq: int = 0  # Of the latest event that is not inert.
    round: int = 0  # The latest to open. These two are about it:
    bettors: int = 0
    dealer_total: int | None = None
    packed_seq: int = 0  # The events up to here are in pieces,
    tail: bytes = b""  # and the rest here, each with a line feed.


@dataclass(slots=True)
class Changes:
    """The rows to write. Each is a dictionary by the names of its columns."""

    relisted: set[str] = field(default_factory=set)  # Tables whose status or rules changed.
    rules: list[Json] = field(default_factory=list)
    pieces: list[Json] = field(default_factory=list)
    opened_rounds: list[Json] = field(default_factory=list)
    ended_rounds: list[Json] = field(default_factory=list)
    settlements: list[Json] = field(default_factory=list)
    lookups: Lookups = field(default_factory=Lookups)

    def add(self, table: TableRow, events: list[tuple[StoredEvent, bytes]]) -> None:
        """Take a table's next events, and bring its row up to date in place."""
        tail, size = [], len(table.tail)
        for event, line in events:
            kind, seq = event["type"], event["seq"]
            if "command" in event or kind in LOOKED_UP_TYPES:
                self.lookups.take(event)
            if kind not in INERT_TYPES:
                table.changed_seq = seq
            self._apply(table, event)
            tail.append(line)
            size += len(line) + 1
            if kind == "round_ended" or size > TAIL_BYTES_MAX:
                self._pack(table, table.tail.split(b"\n")[:-1] + tail)
                table.packed_seq, table.tail, tail, size = seq, b"", [], 0
        table.tail += b"\n".join([*tail, b""])

    def _pack(self, table: TableRow, lines: list[bytes]) -> None:
        self.pieces.append(
            {
                "table_id": table.table_id,
                "first_seq": table.packed_seq + 1,
                "is_inert": table.changed_seq <= table.packed_seq,
                "packed": pack(lines),
            }
        )

    def _apply(self, table: TableRow, event: StoredEvent) -> None:
        match event["type"]:
            case "card_dealt":
                if event["hand"] == "dealer":
                    table.dealer_total = event["total"]
            case "action_taken" | "window_opened" | "window_closed" | "hand_moved":
                pass
            case "bet_placed":
                table.bettors += 1
            case "bet_cancelled":
                table.bettors -= 1
            case "player_settled":
                self.settlements.append({**event, "table_id": table.table_id})
            case "round_opened":
                self._open_round(table, event)
            case "round_ended":
                self._end_round(table, event)
            case "rules_changed":
                self._state_rules(table, event)
            case "table_opened":
                self._state_rules(table, event)
                self._begin_rules(table)
                self._change_status(table, event["type"])
            case "table_closing" | "table_closed" | "table_halted" | "table_resumed":
                self._change_status(table, event["type"])
            case "bet_withdrawn" | "table_shown":
                pass
            case "command_rejected" | "command_repeated" | "command_stale":
                pass
            case _:
                assert_never(event)

    def _open_round(self, table: TableRow, event: data.StoredRoundOpened) -> None:
        table.round = event["round"]
        self.opened_rounds.append(
            {
                "table_id": table.table_id,
                "round": table.round,
                "round_id": event["round_id"],
                "rules_seq": table.rules_seq,
                "first_seq": event["seq"],
            }
        )

    def _end_round(self, table: TableRow, event: data.StoredRoundEnded) -> None:
        self.ended_rounds.append(
            {
                "old_table_id": table.table_id,
                "old_round": table.round,
                "last_seq": event["seq"],
                "time": event["time"],
                "outcome": event["outcome"],
                "bettors": table.bettors,
                "dealer_total": table.dealer_total,
            }
        )
        table.bettors, table.dealer_total = 0, None
        self._begin_rules(table)
        self._change_status(table, "round_ended")

    def _state_rules(
        self, table: TableRow, event: data.StoredTableOpened | data.StoredRulesChanged
    ) -> None:
        seq, rules = event["seq"], event["rules"]
        self.rules.append({"table_id": table.table_id, "seq": seq, "rules": orjson.dumps(rules)})
        table.next_rules_seq, table.next_player = seq, rules.get("player")
        self.relisted.add(table.table_id)

    def _begin_rules(self, table: TableRow) -> None:
        if table.rules_seq != table.next_rules_seq:
            table.rules_seq, table.player = table.next_rules_seq, table.next_player
            self.relisted.add(table.table_id)

    def _change_status(self, table: TableRow, kind: StatusEvent) -> None:
        before = table.status, table.status_after_halt
        if (after := status_after(kind, *before)) != before:
            table.status, table.status_after_halt = after
            self.relisted.add(table.table_id)


def new_table(first: StoredEvent) -> TableRow:
    if first["type"] != "table_opened":
        raise CannotRun(f"The table {first['table']!r} begins unopened. {AUDIT_ADVICE}")
    return TableRow(first["table"], first["mode"], first["currency"])
