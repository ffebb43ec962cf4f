"""What events and dead letters mean for the ledger's requests: an answer, a credit or a rollback.

Whether money is released, and how much, is for the wallet's rule alone to say.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from blackjack.gateway import requests
from blackjack.gateway.requests import ACCEPTED, RequestRow, RollbackReason
from blackjack_contracts import money
from blackjack_contracts.events import (
    CommandRejected,
    CommandStale,
    DeadLetter,
    Event,
    PlayerSettled,
    RoundEnded,
)

Message = Event | DeadLetter

ROUND_OVER = "round_over", "That round is not the table's open round."
_WITHDRAWN = "withdrawn", "The table did not answer in time, so the request was withdrawn."
_UNKNOWN_TABLE = "unknown_table", "The game's table has never been opened."


def decide(connection: Connection, messages: Sequence[Message], now: int) -> list[RequestRow]:
    """Apply the messages to the requests that they are about, and return those that changed."""
    named = [_ids_in(message) for message in messages]
    ended = {message.round_id for message in messages if isinstance(message, RoundEnded)}
    rows = {row.id: row for row in requests.locked(connection, "round_id", ended)}
    rows |= {row.id: row for row in requests.locked(connection, "id", set().union(*named))}
    of_round = defaultdict(list)
    for row in rows.values():
        of_round[row.round_id].append(row.id)
    before = {id_: (row.state, row.answer) for id_, row in rows.items()}
    for message, ids in zip(messages, named, strict=True):
        for id_ in of_round[message.round_id] if isinstance(message, RoundEnded) else ids:
            if id_ in rows:
                _apply(rows[id_], message, now)
    changed = [row for id_, row in rows.items() if (row.state, row.answer) != before[id_]]
    requests.save_all(connection, [(row, before[row.id][0]) for row in changed])
    return changed


def _ids_in(message: Message) -> set[str]:
    ids = set(money.ids_named_by(message))
    return ids | {message.cause} if _command_of(message) else ids  # type: ignore[union-attr]


def _apply(row: RequestRow, message: Message, now: int) -> None:
    if message.table != row.table_id:
        return
    command = _command_of(message)
    is_answer = command.get("id") == row.id
    if is_answer and row.state == "debiting":
        # Only a ledger that has lost commits can miss that its command was sent.
        row.move("held", now, due=now)
    if row.state not in requests.AT_THE_TABLE:
        return
    if is_answer and not isinstance(message, DeadLetter) and message.type in row.parsed.answers:
        row.answer, row.seq, row.due = ACCEPTED, message.seq, None
    if isinstance(row.parsed, money.Funded):
        if release := money.release(row.parsed, message):
            _close(row, release, message, now)
    elif row.answer or _ends_the_wait(row, message):
        if not row.answer:
            row.refuse(*_refusal_in(message))
        row.move("closed", now)


def _ends_the_wait(row: RequestRow, message: Message) -> bool:
    """Whether the message shows that a command without money will never be accepted."""
    if isinstance(message, DeadLetter):
        return message.reason == "unknown_table"
    if isinstance(message, RoundEnded):
        return True
    is_stale = isinstance(message, CommandStale) and message.round_id != row.round_id
    return message.cause == row.id and (is_stale or isinstance(message, CommandRejected))


def _close(row: RequestRow, release: money.Release, message: Message, now: int) -> None:
    if isinstance(message, PlayerSettled):
        row.answer = ACCEPTED
        if any(line.outcome == "void" for line in message.lines):
            row.roll_back("void", now)
        else:
            row.credit(release.amount, now)
        return
    reason: RollbackReason
    if _command_of(message).get("type") == "withdraw":
        reason = "withdrawn"
        row.refuse(*_WITHDRAWN)
    elif release.why == "cancelled":
        reason = "cancelled"
    else:
        reason = "refused"
        row.refuse(*_refusal_in(message))
    row.roll_back(reason, now)


def _refusal_in(message: Message) -> tuple[str, str]:
    if isinstance(message, CommandRejected):
        return message.reason, message.detail
    return _UNKNOWN_TABLE if isinstance(message, DeadLetter) else ROUND_OVER


def _command_of(message: Message) -> dict[str, object]:
    """The command that the message is the first answer to, or else an empty one."""
    return {} if isinstance(message, DeadLetter) else message.command or {}
