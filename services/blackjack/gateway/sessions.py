"""Players' sessions and the operator's pauses, in the ledger. It keeps only a token's hash."""

import secrets
from collections.abc import Collection
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection, LargeBinary, bindparam, case, func, or_, select

from blackjack.api.statements import QueryByIds, Statement
from blackjack.api.writes import upsert_of
from blackjack.gateway.schema import pauses, requests, sessions

SESSION_HOURS = 12  # Longer than a day's play. The casino can end a session sooner.
PLAYER_SESSIONS_MAX = 20  # One more ends the player's oldest.
EVERY_GAME = ""
_ROWS_MAX = 1000  # In one statement.


class Session(NamedTuple):
    hash: bytes
    player: str
    currency: str
    language: str | None
    meta: dict[str, str] | None
    expires: int

    @property
    def began(self) -> int:
        return self.expires - SESSION_HOURS * 3_600_000


class Tally(NamedTuple):
    """`bodies.Account` explains the fields."""

    net: int
    in_play: dict[str, str]
    is_owed: bool


_column = sessions.c
_IS_LIVE = _column.expires > bindparam("now")
_BY_HASH = Statement(select(sessions).where(_IS_LIVE, _column.hash == bindparam("hash")))
_LIVE_AMONG = QueryByIds(
    lambda hashes: select(_column.hash).where(_IS_LIVE, _column.hash.in_(hashes)), LargeBinary
)
_PAUSED = Statement(select(pauses.c.game))

_request = requests.c
_IS_OPEN = or_(_request.state == "held", _request.state == "closing")
_IF_OPEN = [
    case((_IS_OPEN, _request[name])).label(f"open_{name}") for name in ("state", "round_id", "game")
]
_GAIN = case((_request.created >= bindparam("began"), _request.payout - _request.amount))
_TALLY = Statement(  # One row sums up all the requests that are not open.
    select(*_IF_OPEN, func.sum(_GAIN))
    .where(_request.player == bindparam("player"), _request.currency == bindparam("currency"))
    .group_by(*(each.name for each in _IF_OPEN))
)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def hash_of(token: str) -> bytes:
    return sha256(token.encode()).digest()


def add(connection: Connection, session: Session) -> None:
    theirs = select(_column.hash).filter_by(player=session.player).order_by(_column.expires.desc())
    oldest = theirs.offset(PLAYER_SESSIONS_MAX - 1)
    connection.execute(sessions.delete().where(_column.hash.in_(oldest)))
    connection.execute(sessions.insert(), session._asdict())


def find(connection: Connection, token: str, now: int) -> Session | None:
    row = _BY_HASH.first(connection, hash=hash_of(token), now=now)
    return None if row is None else Session(*row)


def tally(connection: Connection, session: Session) -> Tally:
    """The player's money in the session's currency, whichever of their sessions staked it."""
    theirs = {"player": session.player, "currency": session.currency, "began": session.began}
    found = _TALLY.rows(connection, **theirs)
    return Tally(
        net=sum(int(gain or 0) for *_, gain in found),
        in_play={round_id: game for state, round_id, game, _ in found if state == "held"},
        is_owed=any(state == "closing" for state, *_ in found),
    )


def live_among(connection: Connection, hashes: Collection[bytes], now: int) -> set[bytes]:
    return {hash_ for (hash_,) in _LIVE_AMONG.rows(connection, hashes, now=now)}


def end_all(connection: Connection, player: str) -> int:
    return connection.execute(sessions.delete().filter_by(player=player)).rowcount


def prune(connection: Connection, now: int) -> int:
    """Delete some of the sessions that have expired, and return how many."""
    old = select(_column.hash).where(_column.expires <= now).limit(_ROWS_MAX)
    return connection.execute(sessions.delete().where(_column.hash.in_(old))).rowcount


def pause(connection: Connection, game: str, reason: str) -> None:
    connection.execute(upsert_of(connection.dialect, pauses), {"game": game, "reason": reason})


def resume(connection: Connection, game: str | None) -> None:
    """End that game's pause, or with no game, every pause."""
    connection.execute(pauses.delete().filter_by(**({"game": game} if game else {})))


def paused(connection: Connection) -> set[str]:
    """The games that are paused, with EVERY_GAME among them if all are."""
    return {game for (game,) in _PAUSED.rows(connection)}
