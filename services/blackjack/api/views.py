"""Tables, rounds and commands, as one viewer may see them."""

from collections import defaultdict
from typing import Any

import orjson
from sqlalchemy import Connection

from blackjack.api import answers, queries
from blackjack.api.answers import CommandState, ReadTo, Refused
from blackjack.api.database import Database
from blackjack.api.folds import Fold, Folds
from blackjack.api.privacy import may_see, shown_rules
from blackjack.api.queries import RoundRow
from blackjack.api.rows import TableRow
from blackjack.record.events import player_of
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

RESULTS_MAX = 5  # For each table of the lobby. /v1/rounds has the rest.
_NOTHING_READ = ReadTo(seq=0, time=None, round_id=None)


def find_table(connection: Connection, table: str, player: str | None = None) -> TableRow:
    """To a `player`, a table that is reserved for another is unknown."""
    row = queries.table_rows(connection, [table]).get(table)
    if row and may_see(player, row.player):
        return row
    raise Refused(404, "No table of that id has been read.", "table")


def find_round(
    connection: Connection, round_id: str, player: str | None = None
) -> tuple[TableRow, RoundRow]:
    """To a `player`, a round that was played while its table was reserved for another is unknown.

    The round's own rules decide, so players keep their rounds when a table passes to another.
    """
    row = queries.round_by_id(connection, round_id)
    if row and may_see(
        player, queries.rules_at(connection, row.table_id, row.rules_seq).get("player")
    ):
        return find_table(connection, row.table_id), row
    raise Refused(404, "No round of that id has been read.", "round_id")


def result_of(row: Any) -> answers.Result:
    fields = row._asdict()
    model = answers.PlayerResult if "payout" in fields else answers.Result
    return model(table=row.table_id, **fields)


def listings(
    connection: Connection, tables: list[TableRow], viewer: str | None
) -> list[answers.Listing]:
    ids = [table.table_id for table in tables]
    rules, latest = queries.rules_in_force(connection, ids), defaultdict(list)
    for row in _latest_rounds(connection, tables, viewer):
        latest[row.table_id].append(row)
    return [_listing(table, rules[table.table_id], latest[table.table_id]) for table in tables]


def _latest_rounds(
    connection: Connection, tables: list[TableRow], viewer: str | None
) -> list[RoundRow]:
    """Of tables that the viewer may see now, but not from when they were another player's."""
    rows = queries.latest_rounds(connection, tables, RESULTS_MAX + 1)
    in_force = {(table.table_id, table.rules_seq) for table in tables}
    earlier = [row for row in rows if viewer and (row.table_id, row.rules_seq) not in in_force]
    stated = queries.rules_of_rounds(connection, earlier)
    hidden = {key for key, rules in stated.items() if not may_see(viewer, rules.get("player"))}
    return [row for row in rows if (row.table_id, row.rules_seq) not in hidden]


def _listing(table: TableRow, rules: Any, latest: list[RoundRow]) -> answers.Listing:
    return answers.Listing(
        table=table.table_id,
        status=table.status,
        mode=table.mode,
        currency=table.currency,
        min_stake=rules["min_stake"],
        max_stake=rules["max_stake"],
        max_round_stake=rules.get("max_round_stake"),
        max_players=rules.get("max_players") or 1,
        currencies=rules.get("currencies") or {},
        reserved=table.player is not None,
        round_id=next((row.round_id for row in latest if not row.outcome), None),
        bettors=table.bettors,
        results=[result_of(row) for row in latest if row.outcome][:RESULTS_MAX],
    )


def screen(database: Database, folds: Folds, id_: str, viewer: str | None) -> answers.Screen:
    with database.snapshot() as connection:
        table = find_table(connection, id_, viewer)
        latest = _latest_rounds(connection, [table], viewer)
        open_ = next((row for row in latest if not row.outcome), None)
        ended = next((row for row in latest if row.outcome), None)
        seqs = {table.rules_seq, table.next_rules_seq, (ended or table).rules_seq}
        rules = {seq: queries.rules_at(connection, id_, seq) for seq in seqs}

    def shown(row: RoundRow | None) -> answers.Round | None:
        return row and _round(folds.of(table, row), table, row, rules[row.rules_seq], viewer)

    is_changing = table.next_rules_seq != table.rules_seq
    return answers.Screen(
        **dict(_listing(table, rules[table.rules_seq], latest)),
        seq=table.seq,
        rules=shown_rules(rules[table.rules_seq]),
        next_rules=shown_rules(rules[table.next_rules_seq]) if is_changing else None,
        round=shown(open_),
        last_round=shown(ended),
    )


def one_round(database: Database, folds: Folds, id_: str, viewer: str | None) -> answers.Round:
    with database.snapshot() as connection:
        table, row = find_round(connection, id_, viewer)
        rules = queries.rules_at(connection, row.table_id, row.rules_seq)
    return _round(folds.of(table, row), table, row, rules, viewer)


def _round(
    fold: Fold, table: TableRow, row: RoundRow, rules: Json, viewer: str | None
) -> answers.Round:
    events = fold.events_for(viewer, table.seq)
    view = RoundView(row.round, row.round_id, fold.deal.opened["commitment"])
    for event in events:
        view.apply(event_from(event))
    bet = shuffle = None
    if viewer in view.wagers:
        placed = [event for event in events if event["type"] == "bet_placed"][-1]
        bet = _bet(view, placed, table.currency)
    if view.ended and view.ended.seed:
        shuffle = answers.Shuffle(
            seed=view.ended.seed,
            # A bettor needs them, to find their own seed in the mix.
            client_seed_hashes=fold.seed_hashes if bet else None,
            mix=fold.mix,
            decks=rules["decks"],
            cards=fold.deal.cards,
        )
    return answers.Round(
        table=row.table_id,
        round=row.round,
        round_id=row.round_id,
        commitment=view.commitment,
        outcome=row.outcome,
        time=row.time,
        bettors=table.bettors if row.bettors is None else row.bettors,
        dealer=_hand(view.dealer),
        hands={name: _hand(hand) for name, hand in view.hands.items()},
        window=view.window,
        bet=bet,
        shuffle=shuffle,
    )


def _hand(hand: HandView) -> answers.Hand:
    return answers.Hand(cards=hand.cards, total=hand.total, soft=hand.soft)


def _bet(view: RoundView, placed: Json, currency: str) -> answers.Bet:
    player = placed["player"]
    settled = view.settlements.get(player)
    return answers.Bet(
        player=player,
        currency=view.currencies.get(player, currency),
        client_seed=placed["client_seed"],
        meta=(placed.get("command") or {}).get("meta"),
        wagers=view.wagers[player],
        answered=sorted(hand for _, hand in view.answered),
        staked=sum(wager.stake for wager in view.wagers[player]),
        payout=settled.payout if settled else None,
        lines=settled.lines if settled else [],
    )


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
