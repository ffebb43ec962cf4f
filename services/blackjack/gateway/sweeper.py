"""Finishing what no request is waiting for. Any replica may take up any row of the ledger.

It delivers each credit and rollback until the wallet takes it. It gives up on a debit whose replica
has died, and it sends again, and then withdraws, a command that the table has not answered. Those
two are judged by the time up to which the ledger has read the events, and not by the clock. So a
ledger that is behind never mistakes an answer that it has not read for silence.
"""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from sqlalchemy import Connection

from blackjack.common.logs import Kind, log, log_error, without_none
from blackjack.gateway import bookkeeper, calls, decisions, requests, sessions
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.metrics import Metrics
from blackjack.gateway.news import MONEY_DUE, News
from blackjack.gateway.requests import RequestRow
from blackjack.gateway.sender import Sender
from blackjack.gateway.wallet import CALL_SECONDS_MAX, Wallet
from blackjack.record.follower.projection import Unavailable
from blackjack_contracts.commands import Command, Withdraw
from blackjack_contracts.events import DeadLetter

ANSWER_MS_MAX = 10_000  # From a request to the table's answer. Then it is withdrawn, or expires.
RESEND_MS = 2000
BEHIND_MS_MAX = 15_000  # No bet is taken while the ledger is further behind the events.
LEASE_MS = CALL_SECONDS_MAX * 1000 + 2000  # How long other replicas leave a wallet's call alone.
BACKOFF_MS_MAX = 15_000
CALLS_MAX = 128  # Credits and rollbacks under way. Those that failed before get half of them.
PLAYER_CALLS_MAX = 4
CLOSE_WRITES_MAX = 4  # At once, so that no bet waits for the ledger behind a table's credits.
SENDS_MAX = 500  # Under way.
SURVEY_SECONDS = 2

WALLET_UNAVAILABLE = "wallet_unavailable", "The wallet did not answer. No money was played."
_FEW_LINES = Kind(lines_max=3)


class Sweeper:
    def __init__(
        self,
        ledger: Ledger,
        wallet: Wallet,
        sender: Sender,
        news: News,
        metrics: Metrics,
        why_not_following: Callable[[], str | None],
    ) -> None:
        self._ledger, self._wallet, self._sender = ledger, wallet, sender
        self._news, self._metrics, self._why_not_following = news, metrics, why_not_following
        self.read_time = 0
        self.outage: str | None = None  # Of the ledger.
        self._calls: dict[asyncio.Task[None], RequestRow] = {}
        self._sends: set[asyncio.Task[None]] = set()
        self._closing = asyncio.Semaphore(CLOSE_WRITES_MAX)
        metrics.taking_bets.set_function(lambda: self.why_not_current() is None)

    def why_not_current(self) -> str | None:
        """Why a new command would get no prompt answer, if it would not."""
        if cause := self.outage or self._why_not_following():
            return cause
        if not self._sender.is_connected:
            return "it can't send to Kafka"
        is_behind = self._ledger.now() - self.read_time > BEHIND_MS_MAX
        return "the ledger has not read the latest events" if is_behind else None

    async def run(self) -> None:
        try:
            with self._news.watching(MONEY_DUE) as watch:
                while True:
                    try:
                        await self._sweep()
                        self.outage = None
                    except Unavailable as error:
                        self.outage = f"the ledger is away or locked: {error}"
                        log.warning("ledger_failed", detail=str(error), rate_limit=_FEW_LINES)
                    await watch.wait()
        finally:
            for task in [*self._calls, *self._sends]:
                task.cancel()

    async def keep_house(self) -> None:
        """Keep the metrics of the ledger up to date, and prune it."""
        ledger, metrics = self._ledger, self._metrics
        while True:
            pruned = 0
            try:
                metrics.show_open_money(await ledger.read(requests.open_money), ledger.now())
                metrics.pauses.set(len(await ledger.read(sessions.paused)))
                for prune in (requests.prune, sessions.prune):
                    pruned = max(pruned, await ledger.write(prune, ledger.now()))
            except Unavailable:
                metrics.show_open_money(None, 0)
            await asyncio.sleep(SURVEY_SECONDS / (10 if pruned >= requests.PRUNED_MAX else 1))

    async def take_letters(self, letters: list[DeadLetter]) -> None:
        if self._why_not_following():
            return
        with suppress(Unavailable):  # The command's next copy gets another letter.
            changed = await self._ledger.write(decisions.decide, letters, self._ledger.now())
            self._news.tell([MONEY_DUE, *(row.id for row in changed)])

    async def _sweep(self) -> None:
        ledger, is_following = self._ledger, self._why_not_following() is None
        sends = SENDS_MAX - len(self._sends) if is_following else 0
        self.read_time, commands, owed = await ledger.write(
            _claim, ledger.now(), sends, list(self._calls.values())
        )
        for command in commands:
            self._sends.add(task := asyncio.create_task(self._send(command)))
            task.add_done_callback(self._forget)
        for row in owed:
            self._calls[task := asyncio.create_task(self._deliver(row))] = row
            task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        """Free the task's place, and sweep again at once if a row may be waiting for it."""
        calls = self._calls
        was_full = max(len(calls), len(self._sends)) >= CALLS_MAX // 2
        if was_full or (task in calls and calls[task].player in _busy(calls.values())):
            self._news.tell([MONEY_DUE])
        calls.pop(task, None)
        self._sends.discard(task)
        if not task.cancelled():
            log_error("error_ignored", "error", task.exception())

    async def _send(self, command: Command) -> None:
        if isinstance(command, Withdraw):
            about = command.model_dump(include={"table", "round_id", "player"})
            log.warning(
                "request_withdrawn", transaction=command.ref, **about, rate_limit=_FEW_LINES
            )
            self._metrics.withdrawals.inc()
        await self._sender.send(command)

    async def _deliver(self, row: RequestRow) -> None:
        close = calls.close_of(row)
        reply = await self._wallet.call(close)
        if reply.is_done:
            row.move("closed", self._ledger.now())
            about = close.model_dump(include={"player", "currency", "amount", "round_id", "game"})
            about |= without_none({"reason": row.rollback})
            log.info("debit_closed", transaction=row.id, call=close.path, **about)
        else:
            row.due = self._ledger.now() + _backoff_ms(row.tries)
        with suppress(Unavailable):  # The lease ends, and the wallet gets a repeat.
            async with self._closing:
                await self._ledger.write_once(requests.save, row, "closing")


def new_id() -> str:
    """A command's id. It is random, so that no player can guess or use another's."""
    return f"gw-{secrets.token_hex(16)}"


def _claim(
    connection: Connection, now: int, sends: int, under_way: list[RequestRow]
) -> tuple[int, list[Command], list[RequestRow]]:
    """Return the ledger's read time, the commands to send, and the closes to deliver."""
    read_time, commands = bookkeeper.read_time(connection), []
    for row in requests.locked_unanswered(connection, read_time, sends):
        if (was := row.state) == "debiting":
            row.refuse(*WALLET_UNAVAILABLE)
            row.roll_back("unanswered", now)
        elif command := _follow_up(row, now, read_time):
            commands.append(command)
        requests.save(connection, row, was)
    return read_time, commands, _claim_closes(connection, now, under_way)


def _follow_up(row: RequestRow, now: int, read_time: int) -> Command | None:
    """Return what to send for an unanswered command, if anything, and set when it is due again."""
    deadline = row.created + ANSWER_MS_MAX
    if read_time < deadline:  # An answer in time is still possible, or may be unread.
        row.due = min(now + RESEND_MS, deadline)
        return row.parsed if now < deadline else None
    if row.state == "sent":  # It holds no money, so there is nothing to withdraw.
        row.due = None
        return None
    row.tries += 1
    row.due = now + RESEND_MS + _backoff_ms(row.tries)
    return Withdraw(
        id=new_id(), table=row.table_id, round_id=row.round_id, player=row.player, ref=row.id
    )


def _claim_closes(
    connection: Connection, now: int, under_way: list[RequestRow]
) -> list[RequestRow]:
    """A call that hangs keeps its place. So no player, and not the retries, may take all places."""
    players = Counter(row.player for row in under_way)
    retries, claimed = sum(row.tries > 1 for row in under_way), []
    room = CALLS_MAX - len(under_way)
    for row in requests.locked_closes(connection, now, room, _busy(under_way)):
        if players[row.player] < PLAYER_CALLS_MAX and not (row.tries and retries >= CALLS_MAX // 2):
            players[row.player] += 1
            retries += row.tries > 0
            row.tries, row.due = row.tries + 1, now + LEASE_MS
            claimed.append(row)
    requests.save_all(connection, [(row, "closing") for row in claimed])
    return claimed


def _busy(under_way: Iterable[RequestRow]) -> list[str]:
    """The players who have all the calls under way that they may have."""
    players = Counter(row.player for row in under_way)
    return [player for player, count in players.items() if count >= PLAYER_CALLS_MAX]


def _backoff_ms(tries: int) -> int:
    return min(250 << min(tries, 16), BACKOFF_MS_MAX)
