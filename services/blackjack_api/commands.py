"""What became of a command: its answer, and if it brought money, the fate of that."""

import orjson
from sqlalchemy import Connection

from blackjack_api import queries
from blackjack_api.answers import CommandState, ReadTo
from blackjack_api.rows import TableRow
from blackjack_contracts.fields import Json


def command_state(connection: Connection, table_id: str, id_: str) -> CommandState:
    table = queries.table_rows(connection, [table_id]).get(table_id)
    seq = queries.answer_seq(connection, table_id, id_)
    found = _answered(connection, table, seq) if table and seq else {"state": "unknown"}
    return CommandState(table=table_id, id=id_, read_to=_read_to(connection, table), **found)


def _read_to(connection: Connection, table: TableRow | None) -> ReadTo:
    if table is None:
        return ReadTo(seq=0, time=None, round_id=None)
    latest = queries.latest_rounds(connection, [table], 1)
    round_id = next((row.round_id for row in latest if not row.outcome), None)
    return ReadTo(seq=table.seq, time=table.time, round_id=round_id)


def _answered(connection: Connection, table: TableRow, seq: int) -> Json:
    (answer,) = map(orjson.loads, queries.lines_of(connection, table, seq, seq))
    kind, command = answer["type"], answer["command"] or {}
    named = {name: command.get(name) for name in ("round_id", "player")}
    found = {"seq": seq, "answer": kind, **named}
    if kind in ("command_rejected", "command_stale"):
        return found | {"state": "refused", "reason": answer.get("reason")}
    if kind == "bet_placed" or (kind == "action_taken" and answer.get("ref")):
        return found | _fate_of_money(connection, table, answer)
    return found | {"state": "done"}


def _fate_of_money(connection: Connection, table: TableRow, answer: Json) -> Json:
    id_, player = answer["cause"], answer["player"]
    last = queries.round_by_number(connection, table.table_id, answer["round"]).last_seq
    later = queries.lines_of(connection, table, answer["seq"] + 1, last or table.seq, floods=False)
    quoted = orjson.dumps(id_)  # Spares parsing the other bettors' events.
    for event in (orjson.loads(line) for line in later if quoted in line):
        if event["type"] == "bet_cancelled" and event["bet"] == id_:
            return {"state": "cancelled"}
        if event["type"] == "player_settled" and event["player"] == player:
            lines = [line for line in event["lines"] if line["ref"] == id_]
            return {
                "state": "settled",
                "currency": event["currency"],
                "staked": sum(line["stake"] for line in lines),
                "payout": sum(line["payout"] for line in lines),
            }
    return {"state": "in_play"}
