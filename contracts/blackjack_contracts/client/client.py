"""The client: one reader for all tables, and commands that are sent until they are answered.

A view changes by whole commands, and before that command's sender hears its answer. After any
error in reading, the client stops for good and every call raises: it never reads past a gap.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Self

from blackjack_contracts._kafka.tasks import cancel_until_done
from blackjack_contracts.client.answers import Answer, ClientError, TimedOut, require
from blackjack_contracts.client.table import Sender, Table, called, log, new_id
from blackjack_contracts.client.transport import Position, Received, Transport
from blackjack_contracts.client.waiting import PendingCommand, Waiting
from blackjack_contracts.commands import Command, OpenTable, ShowTable, Withdraw
from blackjack_contracts.connection import Connection
from blackjack_contracts.events import DeadLetter, Event, parse_event
from blackjack_contracts.fields import Mode
from blackjack_contracts.money import Funded, Gap, check_sequence
from blackjack_contracts.rules import RuleChoices
from blackjack_contracts.versions import UpgradeNeeded

TIMEOUT_SECONDS = 30.0  # Longer than another process needs to take over a dead one's tables.
RETRY_SECONDS = 2.0


class Client:
    """Use it with `async with`.

    It reads from `start`, or else from now. `on_message` gets every event and dead letter, each
    table's in order. It may be async, but must not wait for an answer: reading waits for it.
    With neither, it reads only the partitions of the tables that it has sent to.
    """

    def __init__(
        self,
        connection: Connection | Transport,
        *,
        start: Position | None = None,
        on_message: Callable[[Event | DeadLetter], object] | None = None,
        timeout: float = TIMEOUT_SECONDS,
        retry_every: float = RETRY_SECONDS,
    ) -> None:
        if timeout <= 0 or retry_every <= 0:
            raise ValueError("timeout and retry_every are seconds, and must be above 0.")
        if not isinstance(start, Position | None):
            raise TypeError(
                "start must be a Position. To load a stored one, use Position.model_validate_json."
            )
        if isinstance(connection, Connection):
            from blackjack_contracts.client.kafka import KafkaTransport  # The views need no Kafka.

            connection = KafkaTransport(connection)
        elif not hasattr(connection, "receive"):
            raise TypeError('A client takes Connection("HOST:PORT"), or InProcess\'s transport().')
        self._transport: Transport = connection
        self._start, self._on_message = start, on_message
        self._timeout, self._retry_every = timeout, retry_every
        self._position = start or Position()
        self._waiting = Waiting()
        self._tables: dict[str, Table] = {}
        self._unfinished: dict[str, list[Event]] = {}  # By table: a command's events before `end`.
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = ClientError("Use the client in an 'async with' block.")
        self._was_opened = False

    async def __aenter__(self) -> Self:
        if self._was_opened:
            raise ClientError(
                "A client can be opened only once. Make a new one, with start=client.position."
            )
        self._was_opened = True
        try:
            reads_all = self._on_message is not None or self._start is not None
            self._position = await self._transport.open(self._start, reads_all)
        except BaseException:
            await self._transport.close()
            raise
        self._failure = None
        self._spawn(self._read())
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        failure = self._failure
        self._stop(ClientError("The client is closed."))
        await cancel_until_done(self._tasks, every=0.5)
        await self._transport.close()
        if failure and kind is None:
            raise failure

    @property
    def position(self) -> Position:
        """Just after the last message read: in `on_message`, after that very message."""
        return self._position.model_copy(deep=True)

    async def send(
        self, command: Command, *, timeout: float | None = None, traceparent: str | None = None
    ) -> Answer:
        """Send a command, and the same again until it is answered or the time is up."""
        self._check()
        seconds = self._timeout if timeout is None else timeout
        pending = self._waiting.expect(command)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._send_until_answered(pending, traceparent)
        finally:
            self._waiting.keep_for_a_retry(pending)
        if pending.answer.done() and (answer := pending.answer.result()):
            self._waiting.forget(pending)
            return answer
        self._check()
        return TimedOut(command, seconds)

    async def withdraw(self, command: Funded, *, timeout: float | None = None) -> Answer:
        """Withdraw a command that got no answer. The events then show what money is due for it."""
        named = command.model_dump(include={"table", "round_id", "player"})
        return await self.send(Withdraw(id=new_id(), ref=command.id, **named), timeout=timeout)

    async def open_table(
        self,
        table: str,
        mode: Mode,
        currency: str,
        rules: RuleChoices | None = None,
        *,
        by: str | None = None,
    ) -> Table:
        """Open, reopen or resume a table, and join it. Raises `NotAccepted`."""
        command = OpenTable(
            id=new_id(), table=table, mode=mode, currency=currency, rules=rules, by=by
        )
        return await self._follow(command)

    async def join(self, table: str) -> Table:
        """Keep a view of a table from now on. Raises `NotAccepted`, as for an unknown table."""
        return await self._follow(ShowTable(id=new_id(), table=table))

    async def wait(self) -> None:
        """Only read, until cancelled. Raises whatever stops the reading."""
        while self._failure is None:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        self._check()

    async def _follow(self, command: OpenTable | ShowTable) -> Table:
        sender = Sender(self.send, self._check, self._spawn, self._tables)
        table = self._tables.setdefault(command.table, Table(sender, command.table))
        table._joining += 1
        try:
            require(await self.send(command))
            if table._view is None:  # table_resumed alone does not say what is on the table.
                require(await table.show())
        finally:
            table._joining -= 1
            if table._view is None and not table._joining:
                table.leave()
        return table

    async def _send_until_answered(self, pending: PendingCommand, traceparent: str | None) -> None:
        while not pending.answer.done():
            sending = asyncio.ensure_future(self._transport.send(pending.command, traceparent))
            either: list[asyncio.Future[Any]] = [sending, pending.answer]
            try:
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            finally:
                sending.cancel()
            if sending.done():
                sending.result()
            await asyncio.wait([pending.answer], timeout=self._retry_every)

    async def _read(self) -> None:
        try:
            while self._failure is None:
                for record in await self._transport.receive():
                    await self._take(record)
        except (ClientError, Gap) as error:
            self._stop(error)
        except UpgradeNeeded as error:
            self._stop(ClientError(str(error)))
        except Exception as error:
            failure = ClientError(f"The client stopped reading: {error!r}")
            failure.__cause__ = error
            self._stop(failure)

    async def _take(self, record: Received) -> None:
        message, seqs = _parse(record), self._position.seqs
        offsets = self._position.events if record.is_event else self._position.dead_letters
        event = None if isinstance(message, DeadLetter) else message
        if event:
            check_sequence(seqs.get(event.table, event.seq - 1), event)
            seqs[event.table] = event.seq
        offsets[record.partition] = record.offset + 1
        try:
            if message and self._on_message:
                await called(self._on_message(message))
        except BaseException:  # It was not handled, so a later client must read it again.
            offsets[record.partition] = record.offset
            if event:
                seqs[event.table] = event.seq - 1
            raise
        if event:
            self._finish(event)
        elif isinstance(message, DeadLetter):
            self._waiting.answer_with_dead_letter(message)

    def _finish(self, event: Event) -> None:
        self._unfinished.setdefault(event.table, []).append(event)
        if event.end:
            events = self._unfinished.pop(event.table)
            if table := self._tables.get(event.table):
                table._apply(events)
            self._waiting.answer_with_events(events)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _stop(self, failure: Exception) -> None:
        self._failure = self._failure or failure
        self._waiting.give_up()
        for table in self._tables.values():
            table._wake()

    def _check(self) -> None:
        if self._failure:
            raise self._failure


def _parse(record: Received) -> Event | DeadLetter | None:
    try:
        if record.is_event:
            return parse_event(record.value)
        return DeadLetter.model_validate_json(record.value)
    except UpgradeNeeded:
        raise
    except ValueError as error:
        where = f"offset {record.offset} of partition {record.partition}"
        if record.is_event:
            raise Gap(f"The event at {where} is unreadable.") from error
        log.warning("The dead letter at %s is unreadable, and was passed over.", where)
        return None
