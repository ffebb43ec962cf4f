"""Players' sessions and the operator's pauses, in the ledger. It keeps only a token's hash."""

import secrets
from collections.abc import Collection
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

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
_LIVE = select(sessions).where(_column.expires > bindparam("now"))
_BY_HASH = _LIVE.where(_column.hash == bindparam("hash"))
_PAUSED = select(pauses.c.game)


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
    row = connection.execute(_BY_HASH, {"hash": hash_of(token), "now": now}).one_or_none()
    return None if row is None else Session(*row)


def tally(connection: Connection, session: Session) -> Tally:
    """The player's money in the session's currency, whichever of their sessions staked it."""
    row, theirs = requests.c, {"player": session.player, "currency": session.currency}
    # The open money is read first, so the net result has all that is no longer in play.
    open_ = select(row.state, row.round_id, row.game).filter_by(**theirs)
    found = connection.execute(open_.where(row.state.in_(["held", "closing"]))).all()
    gains = select(func.sum(row.payout - row.amount)).select_from(requests).filter_by(**theirs)
    return Tally(
        net=int(connection.scalar(gains.where(row.created >= session.began)) or 0),
        in_play={round_id: game for state, round_id, game in found if state == "held"},
        is_owed=any(state == "closing" for state, *_ in found),
    )


def live_among(connection: Connection, hashes: Collection[bytes], now: int) -> set[bytes]:
    rest, live = iter(hashes), set[bytes]()
    while some := list(islice(rest, _ROWS_MAX)):
        query = _LIVE.with_only_columns(_column.hash).where(_column.hash.in_(some))
        live.update(connection.scalars(query, {"now": now}))
    return live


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
    return set(connection.scalars(_PAUSED))
