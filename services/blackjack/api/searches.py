"""The searches by time, player, `meta` and command id. A longer history does not slow them."""

from collections import defaultdict
from datetime import UTC, tzinfo
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Row,
    Select,
    and_,
    bindparam,
    func,
    literal,
    select,
    text,
    tuple_,
)

from blackjack.api.answers import bad_parameter
from blackjack.api.lookups import DAY_MS, as_totals, player_term, withdrawn_term
from blackjack.api.paging import TimeKey
from blackjack.api.schema import (
    Id,
    bet_meta,
    commands,
    daily_totals,
    open_bets,
    rounds,
    settlements,
    unplayed,
)
from blackjack.record.period import Period, span_of
from blackjack_contracts.limits import INTEGER_MAX, NAME_CHARS_MAX

PAIR = rf"^[a-z0-9_]{{1,32}}:[^\x00-\x1f]{{0,{NAME_CHARS_MAX}}}$"  # Of `meta`, as KEY:VALUE.

# A table's times never go back, so a binary search of its rounds needs no index by time.
_MIDDLE = "(low + high) / 2"
_IS_EARLY = f"(SELECT time FROM api_rounds WHERE table_id = :table AND round = {_MIDDLE}) < :time"
_FIRST_ROUND_FROM = text(f"""
    WITH RECURSIVE bounds (low, high) AS (
        SELECT CAST(1 AS BIGINT), round + 1 FROM api_tables WHERE table_id = :table
        UNION ALL
        SELECT CASE WHEN {_IS_EARLY} THEN {_MIDDLE} + 1 ELSE low END,
               CASE WHEN {_IS_EARLY} THEN high ELSE {_MIDDLE} END
        FROM bounds WHERE low < high
    )
    SELECT max(low) FROM bounds
""").bindparams(bindparam("table", type_=Id), bindparam("time", type_=BigInteger))


class RoundFilter(NamedTuple):
    """A field that is None matches every round."""

    player: str | None = None
    table: str | None = None
    pair: str | None = None
    period: Period = Period()


class Page(NamedTuple):
    rows: list[Row[Any]]
    last: TimeKey | None  # The key to go on from, if there are more rows.


class Total(NamedTuple):
    currency: str
    rounds: int
    staked: int
    payout: int
    void_rounds: int
    refunded: int


def period_of(start: str | None, end: str | None, zone: tzinfo = UTC) -> Period:
    """Read the parameters `from` and `to`. As in the reports, a day in `to` is included."""
    first, last = _span("from", start, zone), _span("to", end, zone)
    if first and last and last[0] < first[0] and last[1] <= first[0]:
        raise bad_parameter("to", "it is earlier than from")
    return Period(first[0] if first else None, last[1] if last else None, zone)


def _span(name: str, given: str | None, zone: tzinfo) -> tuple[int, int] | None:
    try:
        return span_of(given, zone) if given else None
    except ValueError:
        problem = "it must be a day (2026-03-01) or a time (2026-03-01T20:00:00Z), in 1970 to 9998"
        hint = ". In an address, write + as %2B" if " " in (given or "").strip() else ""
        raise bad_parameter(name, problem + hint) from None


def ended_rounds(
    connection: Connection, wanted: RoundFilter, before: TimeKey | None, limit: int
) -> Page:
    """Rounds that have ended, the newest first.

    For a player, each has their settlement. For a pair, each bet has a row, with its player.
    """
    query: Select[Any] = select(rounds).where(rounds.c.time.is_not(None))
    listed, money = rounds.c, settlements.c["currency", "staked", "payout"]
    if wanted.pair:
        listed, same_bet = bet_meta.c, [bet_meta.c[k.name] == k for k in settlements.primary_key]
        query = select(rounds, *money, listed.player).where(listed.pair == wanted.pair)
        # SQLite never reorders an outer join, so it begins with the pair's own rows.
        query = query.outerjoin_from(bet_meta, settlements, and_(*same_bet))
        query = query.outerjoin(rounds, _is_round_of(listed))
    elif wanted.player:
        listed = settlements.c
        query = select(rounds, *money).join_from(settlements, rounds, _is_round_of(listed))
        query = query.where(listed.player == wanted.player, rounds.c.last_seq.is_not(None))
    if wanted.table:
        query = query.where(listed.table_id == wanted.table)
    key = [listed.time, listed.table_id, listed.round, *([listed.player] if wanted.pair else [])]
    if wanted.table and not wanted.pair:
        first, end = _rounds_in(connection, wanted.table, wanted.period)
        end = min(end, before[2]) if before else end
        query = query.where(listed.round >= first, listed.round < end).order_by(listed.round.desc())
    else:
        query = _newest_first(query, key, wanted.period, before)
    return _page(connection, query, key, limit)


def _is_round_of(listed: Any) -> Any:
    return and_(listed.table_id == rounds.c.table_id, listed.round == rounds.c.round)


def _rounds_in(connection: Connection, table: str, period: Period) -> tuple[int, int]:
    """The number of the table's first round that ended in the period, and of the first after it."""

    def first_from(time: int) -> int:
        return connection.scalar(_FIRST_ROUND_FROM, {"table": table, "time": time}) or 1

    end = INTEGER_MAX if period.end is None else first_from(period.end)
    return 1 if period.start is None else first_from(period.start), end


def _newest_first(
    query: Select[Any], key: list[Column[Any]], period: Period, before: TimeKey | None
) -> Select[Any]:
    """The key begins with a time. Only one upper bound is given, so that the index starts at it."""
    if period.start is not None:
        query = query.where(key[0] >= period.start)
    if before and (period.end is None or before[0] < period.end):
        pairs = list(zip(key, before, strict=False))  # A cursor of another list may be longer.
        values = [literal(value, column.type) for column, value in pairs]
        query = query.where(tuple_(*key[: len(pairs)]) < tuple_(*values))
    elif period.end is not None:
        query = query.where(key[0] < period.end)
    return query.order_by(*[column.desc() for column in key])


def _page(connection: Connection, query: Select[Any], key: list[Column[Any]], limit: int) -> Page:
    rows = list(connection.execute(query.limit(limit + 1)))
    last: Any = None
    if len(rows) > limit:
        last = tuple(getattr(rows[limit - 1], column.name) for column in key)
    return Page(rows[:limit], last)


def first_end_after(connection: Connection, time: int) -> int | None:
    ended: int | None = connection.scalar(
        select(func.min(rounds.c.time)).where(rounds.c.time > time)
    )
    return ended


def tables_with_command(
    connection: Connection, id_: str, viewer: str | None, after: str, limit: int
) -> list[str]:
    """The tables that have answered this id. A viewer finds only their own commands."""
    table = commands.c.table_id
    query = select(table).where(commands.c.command_id == id_, table > after)
    if viewer:
        query = query.where(commands.c.player == viewer)
    return list(connection.scalars(query.order_by(table).limit(limit)))


def unplayed_commands(
    connection: Connection, wanted: RoundFilter, before: TimeKey | None, limit: int
) -> Page:
    """Where the refused, late and cancelled commands of a player or a pair are, newest first."""
    key = list(unplayed.c["time", "table_id", "seq"])
    term = wanted.pair or player_term(wanted.player or "")
    query = _newest_first(select(*key).where(unplayed.c.term == term), key, wanted.period, before)
    return _page(connection, query, key, limit)


def withdrawals_of(connection: Connection, ref: str, table: str | None, limit: int) -> Page:
    """Where the withdrawals that name this command are, whatever their answer, newest first."""
    key = list(unplayed.c["time", "table_id", "seq"])
    query = select(*key).where(unplayed.c.term == withdrawn_term(ref))
    if table:
        query = query.where(unplayed.c.table_id == table)
    return _page(connection, _newest_first(query, key, Period(), None), key, limit)


def bets_in_play(connection: Connection, wanted: RoundFilter, limit: int) -> Page:
    """Where the open bets of a player or a pair are. The period does not apply."""
    key = list(open_bets.c["time", "table_id", "seq"])
    matches = open_bets.c.player == wanted.player
    if wanted.pair:
        place = func.pg_catalog.position if connection.dialect.name == "postgresql" else func.instr
        matches = place(open_bets.c.pairs, literal(f"\n{wanted.pair}\n", Id)) > 0
    return _page(connection, select(*key).where(matches).order_by(*key), key, limit)


def totals_of(connection: Connection, player: str, period: Period) -> list[Total]:
    """The player's totals in each currency. Only the period's partial days are summed by round."""
    start, end = period.start or 0, INTEGER_MAX if period.end is None else period.end
    first_day, end_day = -(-start // DAY_MS), end // DAY_MS
    days, bets = daily_totals.c, settlements.c
    whole_days = select(*days[Total._fields]).where(
        days.player == player, days.day >= first_day, days.day < end_day
    )
    groups = bets.currency, rounds.c.outcome
    summed = select(*groups, func.count(), func.sum(bets.staked), func.sum(bets.payout))
    summed = summed.outerjoin_from(settlements, rounds, _is_round_of(bets))
    summed = summed.where(bets.player == player).group_by(*groups)
    edges = [(start, first_day * DAY_MS), (end_day * DAY_MS, end)]
    parts = defaultdict(list)
    for currency, *numbers in connection.execute(whole_days):
        parts[currency].append(numbers)
    for low, high in edges if first_day <= end_day else [(start, end)]:
        if low < high < INTEGER_MAX:
            edge = summed.where(bets.time >= low, bets.time < high)
            for currency, outcome, *sums in connection.execute(edge):
                parts[currency].append(as_totals(*sums, is_void=outcome == "void"))
    return [
        Total(currency, *(int(sum(column)) for column in zip(*parts[currency], strict=True)))
        for currency in sorted(parts)
    ]
