"""The rows that a batch of events changes. It does no I/O, and batch sizes don't affect it."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import assert_never

import orjson

from blackjack.api.packing import pack
from blackjack.common.errors import CannotRun
from blackjack.record.events import AUDIT_ADVICE
from blackjack_contracts import event_data as data
from blackjack_contracts.client.view import StatusEvent, status_after
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.events import INERT_TYPES
from blackjack_contracts.fields import Json, Mode, TableStatus

TAIL_BYTES_MAX = 32_768  # Each batch writes the tail again. Most rounds are under a quarter of it.

# An id may be answered again: after a quota, or if its sender used it twice. The answer of the
# greatest weight counts, the first among equals, and a command_repeated never does.
_WEIGHTS = {"command_stale": 0, "table_shown": 1, "window_closed": 1, "command_rejected": 2}
_ACCEPTED = 3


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
    commands: list[Json] = field(default_factory=list)
    late_commands: list[Json] = field(default_factory=list)
    seeds: list[Json] = field(default_factory=list)

    def add(self, table: TableRow, events: list[tuple[StoredEvent, bytes]]) -> None:
        """Take a table's next events, and bring its row up to date in place."""
        tail, size = [], len(table.tail)
        for event, line in events:
            kind, seq = event["type"], event["seq"]
            if "command" in event and kind != "command_repeated":
                self._note_answer(event)
            if kind not in INERT_TYPES:
                table.changed_seq = seq
            self._apply(table, event)
            tail.append(line)
            size += len(line) + 1
            if kind == "round_ended" or size > TAIL_BYTES_MAX:
                self._pack(table, table.tail.split(b"\n")[:-1] + tail)
                table.packed_seq, table.tail, tail, size = seq, b"", [], 0
        table.tail += b"\n".join([*tail, b""])

    def _note_answer(self, event: StoredEvent) -> None:
        self.commands.append(
            {
                "table_id": event["table"],
                "command_id": event["cause"],
                "seq": event["seq"],
                "weight": _WEIGHTS.get(event["type"], _ACCEPTED),
            }
        )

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
            case "command_stale":
                if late := late_command_row(event):
                    self.late_commands.append(late)
            case "bet_withdrawn" | "table_shown" | "command_rejected" | "command_repeated":
                pass
            case _:
                assert_never(event)

    def _open_round(self, table: TableRow, event: data.StoredRoundOpened) -> None:
        table.round = event["round"]
        self.seeds += seed_rows(event)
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
        self.seeds += seed_rows(event)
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


def late_command_row(event: StoredEvent) -> Json | None:
    """A row if the event answers a player's command for a round that had ended, or else None."""
    command = event.get("command") or {}
    named, player = command.get("round_id"), command.get("player")
    if event["type"] != "command_stale" or not (named and player) or named == event.get("round_id"):
        return None
    return {"table_id": event["table"], "round_id": named, "player": player, "seq": event["seq"]}


def seed_rows(event: StoredEvent) -> list[Json]:
    """One row if the event commits to a seed or reveals one, and otherwise none."""
    if event["type"] == "round_opened":
        commitment = bytes.fromhex(event["commitment"])
    elif event["type"] == "round_ended" and event.get("seed"):
        commitment = sha256(bytes.fromhex(event["seed"])).digest()
    else:
        return []
    round_ = {"table_id": event["table"], "round": event["round"]}
    return [round_ | {"commitment": commitment, "time": event["time"]}]


def new_table(first: StoredEvent) -> TableRow:
    if first["type"] != "table_opened":
        raise CannotRun(f"The table {first['table']!r} begins unopened. {AUDIT_ADVICE}")
    return TableRow(first["table"], first["mode"], first["currency"])
