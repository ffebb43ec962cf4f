"""A player's request, from the click to the table's answer.

1. The request is stored, with its command, under the player's key. A repeat stops here.
2. The wallet is asked for the money.
3. One change of the row says whether the command is sent, or the debit is rolled back.
4. The command is sent, but only if that change was this request's own.

After a crash at any point, the sweeper goes on from the row.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

import orjson
from sqlalchemy import Connection

from blackjack.api import answers
from blackjack.api.answers import Refused
from blackjack.common.logs import Kind, log, without_none
from blackjack.gateway import bodies, calls, requests, sessions
from blackjack.gateway.admission import Admission
from blackjack.gateway.decisions import ROUND_OVER
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.lobby import Lobby, Seat
from blackjack.gateway.news import MONEY_DUE, News
from blackjack.gateway.requests import ACCEPTED, RequestRow
from blackjack.gateway.sender import Sender
from blackjack.gateway.sessions import Session
from blackjack.gateway.sweeper import (
    ANSWER_MS_MAX,
    LEASE_MS,
    RESEND_MS,
    WALLET_UNAVAILABLE,
    new_id,
)
from blackjack.gateway.wallet import Wallet
from blackjack.record.follower.projection import Unavailable
from blackjack_contracts import money
from blackjack_contracts.commands import COMMAND, CancelBet, Command, PlaceBet
from blackjack_contracts.fields import Json
from blackjack_contracts.game.moves import cost_of

_Refusal = tuple[str, str]  # A reason, and a sentence.
_WALLET_REFUSALS: dict[int | None, _Refusal] = {
    402: ("no_funds", "The balance is too low."),
    403: ("blocked", "The casino does not allow this player to play now."),
}
_PAUSED = "paused", "The casino has paused new bets."
_NO_BET = "unknown_bet", "The player has no standing bet in this round."
_NO_STAKE = "not_asked", "The player has no stake on that hand."
_NOT_DEALT = "window_closed", "The cards are not dealt yet."
_OTHER_CURRENCY = "wrong_currency", "The bet was placed in another currency than this session's."
_NOT_PLAYED = "wrong_currency", "The table does not play in this session's currency."
_SOME_LINES = 50


class Cashier:
    def __init__(
        self,
        ledger: Ledger,
        lobby: Lobby,
        wallet: Wallet,
        sender: Sender,
        news: News,
        require_current: Callable[[], None],
    ) -> None:
        """`require_current` raises unless a new command could be answered promptly."""
        self._ledger, self._wallet, self._sender, self._news = ledger, wallet, sender, news
        self._lobby, self._require_current = lobby, require_current
        self._bets, self._moves = Admission("bets"), Admission("actions")

    async def play(self, session: Session, game: str, play: bodies.Play) -> RequestRow:
        """Return the request once it is answered, or when it has waited long enough."""
        digest, is_new = _digest_of(session, game, play), False
        if (row := await self._ledger.read(requests.by_key, session.player, play.id)) is None:
            is_bet = isinstance(play, bodies.Bet)
            # Its time limits begin only here. It keeps no place while the wallet is called.
            async with (self._bets if is_bet else self._moves).place():
                self._require_current()
                new = await self._new_row(session, game, play, digest)
                row = await self._ledger.write_once(_store, new, is_bet)
            is_new = row.id == new.id
        if row.digest != digest:
            detail = "That id belongs to another request. Use a new id for each click."
            raise Refused(409, detail, "id", "id_reused")
        # A stored request may be played though the ledger fails now. So it is pending, not failed.
        with suppress(Unavailable):
            row = await self._answered(row, is_new)
        if is_new:
            _log(row)
        if row.seq:
            with suppress(Unavailable):  # The answer stands, though the next screen may be late.
                await self._lobby.until_shown(row.table_id, row.seq)
        return row

    async def _carry_out(self, row: RequestRow) -> RequestRow:
        """Take the money, if the command brings any, and send the command."""
        if row.state == "debiting":
            reply = await self._wallet.call(calls.debit_of(row))
            now = self._ledger.now()
            if reply.is_done:
                row.move("held", now, due=now + RESEND_MS)
            elif refusal := _WALLET_REFUSALS.get(reply.status):
                row.refuse(*refusal)
                row.move("closed", now)
            else:
                row.refuse(*WALLET_UNAVAILABLE)
                row.roll_back("unanswered", now)
            if not await self._ledger.write_once(requests.save, row, "debiting"):
                row.refuse(*WALLET_UNAVAILABLE)  # A sweeper gave up on it first.
                return row
        if row.state in requests.AT_THE_TABLE:
            await self._sender.send(row.parsed)
        elif row.state == "closing":
            self._news.tell([MONEY_DUE])
        return row

    async def _answered(self, row: RequestRow, is_new: bool) -> RequestRow:
        async def look() -> RequestRow:
            return await self._ledger.read(requests.by_key, row.player, row.key) or row

        with self._news.watching(row.id) as watch:
            row = await self._carry_out(replace(row)) if is_new else row
            return await watch.until(row, look, lambda found: found.answer)

    async def _new_row(
        self, session: Session, game: str, play: bodies.Play, digest: bytes
    ) -> RequestRow:
        table, id_, now = await self._lobby.table_id(session, game), new_id(), self._ledger.now()
        about = {"id": id_, "table": table, "round_id": play.round_id, "player": session.player}
        made: Command | _Refusal
        if table is None:
            made = ROUND_OVER
        elif isinstance(play, bodies.Bet):
            made = _bet(about, session, await self._lobby.seat(session, table), play, now)
        elif (round_ := await self._lobby.round_of(session, table, play.round_id)) is None:
            made = ROUND_OVER
        elif isinstance(play, bodies.Action):
            made = _action(about, session, play, round_)
        else:
            made = _cancellation(about, round_)
        row = RequestRow(
            id=id_,
            player=session.player,
            key=play.id,
            digest=digest,
            game=game,
            table_id=table or "",
            round_id=play.round_id,
            command=b"",
            currency=session.currency,
            amount=None,
            created=now,
            state="closed",
            since=now,
        )
        if isinstance(made, tuple):
            row.refuse(*made)
        elif isinstance(made, money.Funded):
            row.command, row.amount = made.to_json(), money.amount_of(made)
            row.move("debiting", now, due=now + LEASE_MS)
        else:
            row.command = made.to_json()
            row.move("sent", now, due=now + RESEND_MS)
        return row


def _store(connection: Connection, row: RequestRow, is_bet: bool) -> RequestRow:
    if is_bet and sessions.paused(connection) & {row.game, sessions.EVERY_GAME}:
        row.refuse(*_PAUSED)
        row.move("closed", row.created)
    return requests.add(connection, row)


def _bet(
    about: Json, session: Session, seat: Seat, bet: bodies.Bet, now: int
) -> Command | _Refusal:
    if not seat.takes_currency:
        return _NOT_PLAYED
    # Events can't be erased, so the player's own text stays out of them.
    seed = sha256(bet.client_seed.encode()).hexdigest() if bet.client_seed else secrets.token_hex()
    return PlaceBet(
        **about,
        currency=session.currency,
        stakes=bet.stakes,
        client_seed=seed,
        valid_until=now + ANSWER_MS_MAX if seat.is_single else None,
        meta=session.meta,
    )


def _action(
    about: Json, session: Session, play: bodies.Action, round_: answers.Round
) -> Command | _Refusal:
    if (bet := round_.bet) is None:
        return ROUND_OVER if round_.outcome else _NO_STAKE
    if bet.currency != session.currency:
        return _OTHER_CURRENCY
    if round_.outcome:
        return ROUND_OVER
    # An action names no currency. Before the deal, the player could still change this bet for one
    # in another currency, and the action could reach the table after that.
    if not round_.hands:
        return _NOT_DEALT
    firsts = (each for each in bet.wagers if each.kind in ("bet", "split"))
    if not (stake := sum(each.stake for each in firsts if each.hand == play.hand)):
        return _NO_STAKE
    fields = {"type": play.action, "window": play.window, "hand": play.hand, "meta": bet.meta}
    amount = without_none({"amount": cost_of(play.action, stake)})
    return COMMAND.validate_python(about | fields | amount)


def _cancellation(about: Json, round_: answers.Round) -> Command | _Refusal:
    if round_.bet is None or round_.outcome:
        return _NO_BET
    return CancelBet(**about, bet=round_.bet.wagers[0].ref, meta=round_.bet.meta)


def _digest_of(session: Session, game: str, play: bodies.Play) -> bytes:
    content = [type(play).__name__, game, session.currency, play.model_dump()]
    return sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()


def _log(row: RequestRow) -> None:
    about = {"player": row.player, "game": row.game, "round_id": row.round_id, "cause": row.id}
    about |= without_none({"amount": row.amount, "currency": row.currency})
    # A player can cause refusals at will.
    limit = None if row.answer in (None, ACCEPTED) else Kind(_SOME_LINES, row.answer)
    log.info("request_answered", **about, answer=row.answer or "pending", rate_limit=limit)
