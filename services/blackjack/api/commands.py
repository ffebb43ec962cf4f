"""What became of a command: its answer, and if it brought money, the fate of that."""

import orjson
from sqlalchemy import Connection

from blackjack.api import queries
from blackjack.api.answers import CommandState, ReadTo
from blackjack.api.database import Database
from blackjack.api.folds import Folds
from blackjack.api.privacy import may_see
from blackjack.api.rows import TableRow
from blackjack.record.events import player_of
from blackjack_contracts.fields import Json

_NOTHING_READ = ReadTo(seq=0, time=None, round_id=None)


def command_state(
    database: Database, folds: Folds, table_id: str, id_: str, viewer: str | None
) -> CommandState:
    """A viewer finds all of their own commands, and nobody else's."""
    answer = round_ = None
    with database.snapshot() as connection:
        table = queries.table_rows(connection, [table_id]).get(table_id)
        is_shown = table and may_see(viewer, table.player)
        read_to = _read_to(connection, table) if table and is_shown else _NOTHING_READ
        if table and (seq := queries.answer_seq(connection, table_id, id_)):
            (answer,) = map(orjson.loads, queries.lines_of(connection, table, seq, seq))
            if _brought_money(answer):
                round_ = queries.round_by_number(connection, table_id, answer["round"])
    if not (table and answer and viewer in (None, player_of(answer))):
        return CommandState(table=table_id, id=id_, read_to=read_to, state="unknown")
    found = _answered(answer)
    if round_:
        events = folds.of(table, round_).events_for(answer["player"], table.seq)
        found |= _fate_of_money(id_, [event for event in events if event["seq"] > answer["seq"]])
    return CommandState(table=table_id, id=id_, read_to=read_to, **found)


def _read_to(connection: Connection, table: TableRow) -> ReadTo:
    latest = queries.latest_rounds(connection, [table], 1)
    round_id = next((row.round_id for row in latest if not row.outcome), None)
    return ReadTo(seq=table.seq, time=table.time, round_id=round_id)


def _brought_money(answer: Json) -> bool:
    return answer["type"] == "bet_placed" or (
        answer["type"] == "action_taken" and bool(answer.get("ref"))
    )


def _answered(answer: Json) -> Json:
    kind, command = answer["type"], answer["command"] or {}
    named = {name: command.get(name) for name in ("round_id", "player")}
    found = {"seq": answer["seq"], "answer": kind, **named}
    if kind in ("command_rejected", "command_stale"):
        return found | {"state": "refused", "reason": answer.get("reason")}
    return found | {"state": "done"}


def _fate_of_money(id_: str, later: list[Json]) -> Json:
    """`later` has the round's later events, as the command's player sees them."""
    for event in later:
        if event["type"] == "bet_cancelled" and event["bet"] == id_:
            return {"state": "cancelled"}
        if event["type"] == "player_settled":
            lines = [line for line in event["lines"] if line["ref"] == id_]
            return {
                "state": "settled",
                "currency": event["currency"],
                "staked": sum(line["stake"] for line in lines),
                "payout": sum(line["payout"] for line in lines),
            }
    return {"state": "in_play"}
