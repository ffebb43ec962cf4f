"""Tables and rounds as one viewer may see them. A round is folded from that viewer's events."""

from collections import defaultdict
from hashlib import sha256
from typing import Any

import orjson
from sqlalchemy import Connection

from blackjack.audit.fairness import Deal
from blackjack_api import answers, queries
from blackjack_api.privacy import is_for, may_see, shown_rules
from blackjack_api.problems import Refused
from blackjack_api.queries import RoundRow
from blackjack_api.rows import TableRow
from blackjack_contracts.client.view import HandView, RoundView
from blackjack_contracts.events import event_from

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


def listings(connection: Connection, tables: list[TableRow]) -> list[answers.Listing]:
    ids = [table.table_id for table in tables]
    rules, latest = queries.rules_in_force(connection, ids), defaultdict(list)
    for row in queries.latest_rounds(connection, tables, RESULTS_MAX + 1):
        latest[row.table_id].append(row)
    return [_listing(table, rules[table.table_id], latest[table.table_id]) for table in tables]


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


def screen(connection: Connection, table: TableRow, viewer: str | None) -> answers.Screen:
    id_ = table.table_id
    rules = queries.rules_at(connection, id_, table.rules_seq)
    latest = queries.latest_rounds(connection, [table], RESULTS_MAX + 1)
    next_rules = None
    if table.next_rules_seq != table.rules_seq:
        next_rules = shown_rules(queries.rules_at(connection, id_, table.next_rules_seq))

    def newest(*, ended: bool) -> answers.Round | None:
        row = next((row for row in latest if bool(row.outcome) == ended), None)
        return row and round_for(connection, table, row, viewer)

    return answers.Screen(
        **dict(_listing(table, rules, latest)),
        seq=table.seq,
        rules=shown_rules(rules),
        next_rules=next_rules,
        round=newest(ended=False),
        last_round=newest(ended=True),
    )


def round_for(
    connection: Connection, table: TableRow, row: RoundRow, viewer: str | None
) -> answers.Round:
    last = row.last_seq or table.seq
    events = map(
        orjson.loads, queries.lines_of(connection, table, row.first_seq, last, floods=False)
    )
    deal = Deal(next(events))
    view = RoundView(row.round, row.round_id, deal.opened["commitment"])
    for event in events:
        deal.take(event)
        if is_for(event, viewer):
            view.apply(event_from(event))
    shuffle = None
    if view.ended and view.ended.seed:
        decks = queries.rules_at(connection, row.table_id, row.rules_seq)["decks"]
        shuffle = _shuffle(deal, view.ended.seed, decks, viewer)
    return answers.Round(
        table=row.table_id,
        round=row.round,
        round_id=row.round_id,
        commitment=view.commitment,
        outcome=row.outcome,
        time=row.time,
        bettors=len(deal.bets),
        dealer=_hand(view.dealer),
        hands={name: _hand(hand) for name, hand in view.hands.items()},
        window=view.window,
        bet=_bet(view, deal, viewer, table.currency) if viewer and viewer in view.wagers else None,
        shuffle=shuffle,
    )


def _hand(hand: HandView) -> answers.Hand:
    return answers.Hand(cards=hand.cards, total=hand.total, soft=hand.soft)


def _bet(view: RoundView, deal: Deal, player: str, currency: str) -> answers.Bet:
    placed, settled = deal.bets[player], view.settlements.get(player)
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


def _shuffle(deal: Deal, seed: str, decks: int, viewer: str | None) -> answers.Shuffle:
    hashes = None
    if viewer in deal.bets:  # A bettor needs them, to find their own seed in the mix.
        hashes = [sha256(bet["client_seed"].encode()).hexdigest() for bet in deal.bets.values()]
    return answers.Shuffle(
        seed=seed, client_seed_hashes=hashes, mix=deal.mix.hex(), decks=decks, cards=deal.cards
    )
