"""The hash chain: events become the bytes of the record, and those bytes become a table again."""

from hashlib import sha256
from typing import cast

from orjson import OPT_SORT_KEYS, dumps, loads

from blackjack.engine.config import config_of
from blackjack.engine.evolve import REBUILD_A_ROUND, evolve
from blackjack.engine.idempotency import remember
from blackjack.engine.inputs import CommandEnvelope
from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.event_data import EventData
from blackjack_contracts.fields import Json


class BrokenChain(ValueError):
    """An event does not follow the one before it."""


def seal(
    table: TableState,
    envelope: CommandEnvelope,
    decided: list[EventData],
    during: TableRound | None,
) -> list[bytes]:
    """Number and link one command's events in place, and return their bytes in RFC 8785 form.

    `during` is the round that was open when the command came.
    """
    events = cast("list[Json]", decided)
    events[0]["command"] = envelope.body
    if envelope.queued is not None:
        events[0]["queued"] = envelope.queued
    events[-1]["end"] = True
    shared = {
        "v": envelope.version,
        "table": table.id,
        "time": table.time,
        "cause": envelope.command.id,
    }
    if during:
        shared["round"], shared["round_id"] = during.number, during.id
    seq, head = table.seq, table.head
    lines: list[bytes] = []
    kept: list[bytes] = []
    for event in events:
        kind = event["type"]
        if kind == "round_opened":
            shared["round"], shared["round_id"] = event["round"], event["round_id"]
            kept = []
        event |= shared
        event["seq"] = seq = seq + 1
        event["prev"] = head
        # Keys are ASCII and numbers whole, so sorted keys are all that RFC 8785 needs.
        # The copy sheds the 4 KB that orjson reserves for each result.
        line = b"%b" % dumps(event, None, OPT_SORT_KEYS)
        head = sha256(line).hexdigest()
        lines.append(line)
        if kind in REBUILD_A_ROUND or _is_remembered_refusal(event, during):
            kept.append(line)
        elif kind == "round_ended":
            del shared["round"], shared["round_id"]
    table.seq, table.head = seq, head
    if table.round:
        table.round.record += kept
    return lines


def table_from(opened: Json) -> TableState:
    """Return the table as it was before its first event."""
    if opened["type"] != "table_opened":
        raise BrokenChain(f"table {opened['table']!r} begins at seq {opened['seq']}, unopened")
    return TableState(
        opened["table"], config_of(opened["mode"], opened["currency"], opened["rules"])
    )


def absorb(table: TableState, event: Json, line: bytes) -> None:
    """Fold the table's next stored event into it."""
    if event["seq"] != table.seq + 1 or event["prev"] != table.head:
        raise BrokenChain(f"seq {event['seq']} of table {table.id!r} does not follow {table.seq}")
    _fold(table, event, line)
    table.seq, table.head, table.time = event["seq"], sha256(line).hexdigest(), event["time"]


def refold(table: TableState, record: list[bytes]) -> TableRound | None:
    """Rebuild a round of this table from its `record`. The table is left as it is."""
    scratch = TableState(table.id, table.config)
    for line in record:
        _fold(scratch, loads(line), line)
    return scratch.round


def _fold(table: TableState, event: Json, line: bytes) -> None:
    if "command" in event:
        remember(table, event["command"], event["type"], event["seq"])
    if event["type"] == "bet_placed":
        table.open_round().bet_time = event.get("queued", event["time"])
    evolve(table, cast("EventData", event))
    round_ = table.round
    if round_ and (event["type"] in REBUILD_A_ROUND or _is_remembered_refusal(event, round_)):
        round_.record.append(line)


def _is_remembered_refusal(event: Json, round_: TableRound | None) -> bool:
    """A round keeps its refusals so that a retry gets the same answer. Quotas bound them."""
    is_refusal = event["type"] == "command_rejected"
    return is_refusal and round_ is not None and event["cause"] in round_.answered
