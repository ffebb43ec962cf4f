"""Tables, rounds and commands, as one viewer may see them."""

from collections import defaultdict
from typing import Any, Literal, assert_never

from sqlalchemy import Connection

from blackjack.api import answers, queries
from blackjack.api.answers import Refused
from blackjack.api.database import Database
from blackjack.api.folds import Fold, Folds
from blackjack.api.privacy import may_see, shown_rules
from blackjack.api.queries import RoundRow
from blackjack.api.rows import TableRow
from blackjack.record.events import player_of
from blackjack.record.gate import typed
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.event_data import StoredBetPlaced, StoredEvent
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

RESULTS_MAX = 5  # For each table of the lobby. /v1/rounds has the rest.


def find_table(connection: Connection, table: str, player: str | None = None) -> TableRow:
    """To a `player`, a table that is reserved for another is unknown."""
    row = queries.table_row(connection, table)
    if row and may_see(player, row.player):
        return row
    raise Refused(404, "No table of that id has been read.", "table")


def find_round(
    connection: Connection, round_id: str, player: str | None = None
) -> tuple[TableRow, RoundRow]:
    return _find_round_and_rules(connection, round_id, player)[:2]


def _find_round_and_rules(
    connection: Connection, round_id: str, player: str | None
) -> tuple[TableRow, RoundRow, Json]:
    """To a `player`, a round that was played while its table was reserved for another is unknown.

    The round's own rules decide, so players keep their rounds when a table passes to another.
    """
    found = queries.round_in_full(connection, round_id)
    if found and may_see(player, found[2].get("player")):
        return found
    raise unknown_round()


def unknown_round() -> Refused:
    return Refused(404, "No round of that id has been read.", "round_id")


def result_of(row: Any) -> answers.Result:
    fields = row._asdict()
    if "player" in fields:
        return answers.BetResult(table=row.table_id, **fields)
    model = answers.PlayerResult if "payout" in fields else answers.Result
    return model(table=row.table_id, **fields)


def listings(
    connection: Connection, tables: list[TableRow], viewer: str | None
) -> list[answers.Listing]:
    ids = [table.table_id for table in tables]
    offers, latest = queries.offers(connection, ids), defaultdict(list)
    for row in _latest_rounds(connection, tables, viewer):
        latest[row.table_id].append(row)
    return [_listing(each, offers[each.table_id].rules, latest[each.table_id]) for each in tables]


def _latest_rounds(
    connection: Connection, tables: list[TableRow], viewer: str | None
) -> list[RoundRow]:
    """The tables' latest rounds, without those played while a table was another player's."""
    rows = queries.latest_rounds(connection, tables, RESULTS_MAX + 1)
    in_force = {(table.table_id, table.rules_seq) for table in tables}
    earlier = [row for row in rows if viewer and (row.table_id, row.rules_seq) not in in_force]
    stated = queries.rules_of_rounds(connection, earlier)
    hidden = {key for key, rules in stated.items() if not may_see(viewer, rules.get("player"))}
    return [row for row in rows if (row.table_id, row.rules_seq) not in hidden]


def _listing(table: TableRow, rules: Json, latest: list[RoundRow]) -> answers.Listing:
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
    with database.latest() as connection:
        table, row, rules = _find_round_and_rules(connection, id_, viewer)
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
        placed = [event for event in map(typed, events) if event["type"] == "bet_placed"][-1]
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
        not_before=fold.deal.opened.get("not_before"),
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


def _bet(view: RoundView, placed: StoredBetPlaced, currency: str) -> answers.Bet:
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
    database: Database,
    folds: Folds,
    table_id: str,
    id_: str,
    viewer: str | None,
    seq: int | None = None,
) -> answers.CommandState:
    """What became of a command. A viewer finds all of their own commands, and nobody else's.

    An id may have several answers. `seq` chooses one, in place of the one that counts.
    """
    with database.snapshot() as connection:
        table = queries.table_row(connection, table_id)
        asked: Json = {"table": table_id, "id": id_, "read_to": _read_to(connection, table, viewer)}
        if table and seq is None:
            seq = queries.answer_seq(connection, table_id, id_)
        answer = queries.event_at(connection, table, seq) if table and seq else None
        if not (table and answer and viewer in (None, player_of(answer))):
            return answers.CommandState(**asked, state="unknown")
        command = answer["command"] or {}
        found: Json = {name: command.get(name) for name in ("round_id", "player")}
        found |= {"seq": seq, "answer": answer["type"], "state": _state_after(typed(answer))}
        if found["state"] != "in_play":
            reason = answer.get("reason") if found["state"] == "refused" else None
            return answers.CommandState(**asked, **found, reason=reason)
        row = queries.round_by_number(connection, table_id, answer["round"])
    events = folds.of(table, row).events_for(answer["player"], table.seq)
    later = [typed(event) for event in events if event["seq"] > seq]
    return answers.CommandState(**asked, **found | _end_of_wager(id_, later))


def _read_to(connection: Connection, table: TableRow | None, viewer: str | None) -> answers.ReadTo:
    if table is None or not may_see(viewer, table.player):
        return answers.ReadTo(seq=0, time=None, round_id=None)
    latest = queries.latest_rounds(connection, [table], 1)
    round_id = next((row.round_id for row in latest if not row.outcome), None)
    return answers.ReadTo(seq=table.seq, time=table.time, round_id=round_id)


def _state_after(answer: StoredEvent) -> Literal["in_play", "refused", "done"]:
    """The state that a command has as soon as it is answered."""
    match answer["type"]:
        case "bet_placed":
            return "in_play"
        case "action_taken":
            return "in_play" if answer.get("ref") else "done"
        case "command_rejected" | "command_stale":
            return "refused"
        case "bet_cancelled" | "bet_withdrawn" | "player_settled" | "command_repeated":
            return "done"
        case "round_opened" | "card_dealt" | "hand_moved" | "round_ended":
            return "done"
        case "window_opened" | "window_closed" | "rules_changed" | "table_shown":
            return "done"
        case "table_opened" | "table_closing" | "table_closed" | "table_halted" | "table_resumed":
            return "done"
        case _:
            assert_never(answer)


def _end_of_wager(id_: str, later: list[StoredEvent]) -> Json:
    """How the player's later events cancel or settle a command's money. Empty if none does."""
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
    return {}
