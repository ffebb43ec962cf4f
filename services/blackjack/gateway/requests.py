"""A player's requests in the ledger, with the money that each has in flight.

    debiting ──► held ──► closing ──► closed        A request without money is `sent`,
       │                     ▲          ▲           and then `closed`.
       ├─ no clear answer ───┘          │
       └─ 402 or 403 ───────────────────┘

A row only moves to the right. Each move is made under the row's lock, or names the state that it
leaves. So of two replicas that race, one moves the row, and the other learns that it lost.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Literal

from sqlalchemy import Connection, bindparam, func, or_, select

from blackjack.api.statements import QueryByIds, Statement
from blackjack.api.writes import insert_of, update_of
from blackjack.gateway.schema import requests
from blackjack_contracts.commands import Command, parse_command

ACCEPTED = "accepted"  # Any other answer is the reason of a refusal.
KEPT_DAYS = 7  # After a request has closed. Until then a repeat of it gets its answer.
PRUNED_MAX = 1000  # In one statement, so that it holds its locks only briefly.

State = Literal["debiting", "held", "sent", "closing", "closed"]
RollbackReason = Literal["unanswered", "refused", "cancelled", "withdrawn", "void"]
AT_THE_TABLE: tuple[State, ...] = ("held", "sent")


@dataclass
class RequestRow:
    id: str  # The command's id, and the debit's `transaction`.
    player: str
    key: str  # The `id` that the caller gave.
    digest: bytes  # Of the request's content.
    game: str
    table_id: str
    round_id: str
    command: bytes  # It is empty if the gateway refused the request by itself.
    currency: str
    amount: int | None  # None if the command brings no money.
    created: int

    state: State
    since: int  # When it reached that state.
    due: int | None = None  # When the sweeper takes it up, if nothing else has happened.
    tries: int = 0  # How often the sweeper has done so, in this state.
    answer: str | None = None
    detail: str | None = None  # A refusal in words.
    seq: int | None = None  # Of the table's answer.
    payout: int | None = None  # From `closing` on, a row has either this or `rollback`.
    rollback: RollbackReason | None = None

    @cached_property
    def parsed(self) -> Command:
        return parse_command(self.command)

    def refuse(self, reason: str, detail: str) -> None:
        self.answer, self.detail = reason, detail

    def move(self, state: State, now: int, due: int | None = None) -> None:
        self.state, self.since, self.due, self.tries = state, now, due, 0

    def credit(self, payout: int, now: int) -> None:
        self.payout = payout
        self.move("closing", now, due=now)

    def roll_back(self, reason: RollbackReason, now: int) -> None:
        self.rollback = reason
        self.move("closing", now, due=now)


_NAMES = [field.name for field in fields(RequestRow)]
_CHANGING = _NAMES[_NAMES.index("state") :]

_column = requests.c
_ROWS = select(*(_column[name] for name in _NAMES))
_BY_KEY = Statement(
    _ROWS.where(_column.player == bindparam("player"), _column.key == bindparam("key"))
)
_ADD = Statement(lambda dialect: insert_of(dialect)(requests).on_conflict_do_nothing())
_SAVE = Statement(update_of(requests, " ".join(_CHANGING), where="id state"))
_LOCKING = _ROWS.order_by(_column.id).with_for_update()
_LOCKED = {
    "id": QueryByIds(lambda ids: _LOCKING.where(_column.id.in_(ids))),
    "round_id": QueryByIds(lambda ids: _LOCKING.where(_column.round_id.in_(ids))),
}
_DUE = (
    _ROWS.where(_column.due <= bindparam("time"))
    .order_by(_column.tries, _column.due)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_UNANSWERED = Statement(
    _DUE.where(or_(*(_column.state == each for each in ("debiting", *AT_THE_TABLE))))
)
_DUE_CLOSING = _DUE.where(_column.state == "closing")
_CLOSES = Statement(_DUE_CLOSING)
_CLOSES_OF_OTHERS = QueryByIds(lambda players: _DUE_CLOSING.where(_column.player.not_in(players)))


def by_key(connection: Connection, player: str, key: str) -> RequestRow | None:
    row = _BY_KEY.first(connection, player=player, key=key)
    return None if row is None else RequestRow(*row)


def add(connection: Connection, row: RequestRow) -> RequestRow:
    """Store a new request. If the player's key is taken, return the request that has it."""
    if _ADD(connection, [vars(row)]):
        return row
    return by_key(connection, row.player, row.key) or row


def save(connection: Connection, row: RequestRow, was: State) -> bool:
    """Store the row's changes, and return True, only if it is still in the state `was`."""
    return save_all(connection, [(row, was)]) == 1


def save_all(connection: Connection, rows: Iterable[tuple[RequestRow, State]]) -> int:
    """Save each row in that way, in one round trip. Return how many were stored."""
    changes = (vars(row) | {"old_id": row.id, "old_state": was} for row, was in rows)
    return _SAVE(connection, changes)


def locked(
    connection: Connection, column: Literal["id", "round_id"], values: Collection[str]
) -> list[RequestRow]:
    return [RequestRow(*row) for row in _LOCKED[column].rows(connection, sorted(values))]


def locked_unanswered(connection: Connection, time: int, most: int) -> list[RequestRow]:
    """Requests that were due at that time, and that the wallet or the table has not answered."""
    return [RequestRow(*row) for row in _UNANSWERED.rows(connection, time=time, most=most)]


def locked_closes(
    connection: Connection, time: int, most: int, busy: Collection[str]
) -> list[RequestRow]:
    """Credits and rollbacks that were due, the least tried first, but no `busy` player's."""
    if busy:  # They are few enough for one query.
        rows = _CLOSES_OF_OTHERS.rows(connection, busy, time=time, most=most)
    else:
        rows = _CLOSES.rows(connection, time=time, most=most)
    return [RequestRow(*row) for row in rows]


def open_money(connection: Connection) -> dict[str, tuple[int, int]]:
    """For each state with money in flight: its count of requests, and the oldest one's `since`."""
    query = (
        select(_column.state, func.count(), func.min(_column.since))
        .where(_column.state.in_(["debiting", "held", "closing"]))
        .group_by(_column.state)
    )
    return {state: (count, since) for state, count, since in connection.execute(query)}


def prune(connection: Connection, now: int) -> int:
    """Delete some of the old requests that have no money in flight, and return how many."""
    is_old = _column.state.in_(["sent", "closed"]), _column.since < now - KEPT_DAYS * 86_400_000
    old = select(_column.id).where(*is_old).limit(PRUNED_MAX)
    return connection.execute(requests.delete().where(_column.id.in_(old))).rowcount


def doubt_every_answer(connection: Connection, now: int) -> None:
    """After a lossy restore, a held command is accepted only if the new record says so too."""
    doubt = requests.update().where(_column.state == "held")
    connection.execute(doubt.values(answer=None, seq=None, due=now, tries=0))
