"""Tables and rounds as one viewer may see them. A round is folded from that viewer's events."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection

from blackjack.api import answers, queries
from blackjack.api.database import Database
from blackjack.api.folds import Fold, Folds
from blackjack.api.privacy import may_see, shown_rules
from blackjack.api.problems import Refused
from blackjack.api.queries import RoundRow
from blackjack.api.rows import TableRow
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.events import event_from
from blackjack_contracts.fields import Json

RESULTS_MAX = 5  # For each table of the lobby. /v1/rounds has the rest.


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
