"""Sending an operator's commands to the tables, and putting each answer into words."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.kafka_errors import client_errors_explained
from blackjack.common.wording import counted, listed, rule_changes
from blackjack.record.progress import Progress, ProgressBar
from blackjack_contracts import commands, events
from blackjack_contracts.client import (
    Accepted,
    Answer,
    Client,
    DeadLettered,
    Rejected,
    Stale,
    TimedOut,
)
from blackjack_contracts.client.table import new_id
from blackjack_contracts.connection import Connection
from blackjack_contracts.rules import CurrencyLimits, Rules
from blackjack_contracts.topics import partition_of

RETRY_SECONDS = 5.0  # This is long, because thousands of tables may be closing at once.
IN_FLIGHT_MAX = 1000  # Commands without an answer yet: enough to fill batches, and a few megabytes.
SILENT_SECONDS = 2.0  # A command to a partition that has timed out waits only until Kafka has it.

_Found = TypeVar("_Found")


@dataclass(frozen=True, slots=True)
class Result:
    """What came of one command at one table."""

    table: str
    outcome: Literal["done", "refused", "unfinished", "unanswered", "left"]
    reason: str  # A stable code: the table's new state, or why the command did nothing.
    detail: str
    warning: str | None = None
    closed_for: tuple[str, ...] | None = None  # The reasons given for closing a table that is left.


class Operator:
    def __init__(self, connection: Connection, timeout: float) -> None:
        self.connection, self._timeout = connection, timeout
        self._closed: set[str] = set()
        self._halts: dict[str, str] = {}  # Why each halted table halted.
        self._one_closed = asyncio.Event()
        self._partitions = 1
        self._silent: set[int] = set()  # The partitions whose latest command timed out.

    def open(self, command: commands.OpenTable) -> Result:
        answer = self._run(lambda client: client.send(command))
        if isinstance(answer, Rejected) and (halt := self._halts.get(command.table)):
            return Result(command.table, "refused", "table_halted", f"Still halted: {halt}.")
        return opening_result(command.table, answer)

    def reopen(self, tables: list[str], by: str | None) -> list[Result]:
        async def reopen_one(client: Client, table: str) -> Result:
            command = commands.ReopenTable(id=new_id(), table=table, by=by)
            return opening_result(table, await self._send(client, command))

        return self._run(lambda client: for_each(client, tables, reopen_one, "Reopening"))

    def set_rules(self, command: commands.SetRules) -> Result:
        return setting_result(command.table, self._run(lambda client: client.send(command)))

    def close(
        self, tables: list[str], reason: str | None, by: str | None, wait: int | None
    ) -> list[Result]:
        def close_of(table: str) -> commands.CloseTable:
            return commands.CloseTable(id=new_id(), table=table, reason=reason, by=by)

        return self._run(lambda client: self._close(client, tables, close_of, wait))

    def void(self, table: str, round_id: str | None, reason: str | None, by: str | None) -> Result:
        async def void_round(client: Client) -> Result:
            shown = None if round_id else await _show(client, table, None)
            if isinstance(shown, Result):
                return shown
            if not (target := shown.round_id if shown else round_id):
                return Result(table, "refused", "table_closed", "It is closed, and has no round.")
            answer = await client.send(
                commands.VoidRound(id=new_id(), table=table, round_id=target, reason=reason, by=by)
            )
            return (
                _voided(table, answer) if isinstance(answer, Accepted) else failure(table, answer)
            )

        return self._run(void_round)

    def show(self, table: str, player: str | None) -> events.TableShown | Result:
        return self._run(lambda client: _show(client, table, player))

    def _run(self, work: Callable[[Client], Awaitable[_Found]]) -> _Found:
        async def with_client() -> _Found:
            with client_errors_explained():
                async with Client(
                    self.connection,
                    on_message=self._on_message,
                    timeout=self._timeout,
                    retry_every=RETRY_SECONDS,
                ) as client:
                    self._partitions = len(client.position.events)
                    return await work(client)

        return run_on_kafka(self.connection, with_client())

    async def _send(self, client: Client, command: commands.Command) -> Answer:
        """Send one of many commands. Once a partition has timed out, later ones wait less."""
        partition = partition_of(command.table, self._partitions)
        seconds = min(SILENT_SECONDS, self._timeout) if partition in self._silent else None
        answer = await client.send(command, timeout=seconds)
        if isinstance(answer, TimedOut):
            self._silent.add(partition)
        else:
            self._silent.discard(partition)
        return answer

    async def _close(
        self,
        client: Client,
        tables: Collection[str],
        close_of: Callable[[str], commands.CloseTable | None],
        wait: int | None,
    ) -> list[Result]:
        """`close_of` gives None for a table that is closing already."""

        async def failure_of(client: Client, table: str) -> Result | None:
            answer = await self._send(client, command) if (command := close_of(table)) else None
            return None if answer is None or is_closing(answer) else failure(table, answer)

        failures = await for_each(client, tables, failure_of, "Closing")
        closing = {table for table, failed in zip(tables, failures, strict=True) if not failed}
        progress = ProgressBar("Waiting for rounds")
        try:
            await self._until_closed(closing, wait or 0, progress)
        finally:
            progress.hide()
        return [
            failed or self._closing(table, wait)
            for table, failed in zip(tables, failures, strict=True)
        ]

    async def _until_closed(self, tables: set[str], seconds: float, progress: Progress) -> None:
        closing = tables - self._closed
        total = len(closing)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while closing := closing - self._closed:
                    progress.show(total - len(closing), total)
                    self._one_closed.clear()
                    with suppress(TimeoutError):  # The bar appears even if no table closes.
                        await asyncio.wait_for(self._one_closed.wait(), 1)

    def _on_message(self, message: events.Event | events.DeadLetter) -> None:
        if isinstance(message, events.TableHalted):
            self._halts[message.table] = message.reason
        if isinstance(message, events.TableOpened):
            self._closed.discard(message.table)
        # Only a closed table ends a command outside any round.
        if not isinstance(message, events.DeadLetter) and message.end and not message.round_id:
            self._closed.add(message.table)
            self._one_closed.set()

    def _closing(self, table: str, wait: int | None) -> Result:
        if table in self._closed:
            return Result(table, "done", "closed", "Closed.")
        if wait:
            detail = f"Still closing after {wait} seconds. Wait longer, or void its round."
            return Result(table, "unfinished", "closing", detail)
        return Result(table, "done", "closing", "Closing: its round is played out first.")


def stake_range(rules: Rules | CurrencyLimits, currency: str) -> str:
    return (
        f"{format_amount(rules.min_stake, currency)} to {format_money(rules.max_stake, currency)}"
    )


def changes_between(before: Rules, after: Rules) -> str:
    unset = dict.fromkeys(Rules.model_fields)
    both = [unset | each.model_dump(exclude_none=True) for each in (before, after)]
    return ", ".join(rule_changes(*both))


async def for_each(
    client: Client,
    tables: Collection[str],
    work: Callable[[Client, str], Awaitable[_Found]],
    label: str,
) -> list[_Found]:
    """Do `work` at each table, at `IN_FLIGHT_MAX` at a time, and return the results in order."""
    waiting, progress = iter(tables), ProgressBar(label)
    found: dict[str, _Found] = {}

    async def take_turns() -> None:
        for table in waiting:
            found[table] = await work(client, table)
            progress.show(len(found), len(tables))

    try:
        await asyncio.gather(*(take_turns() for _ in range(min(len(tables), IN_FLIGHT_MAX))))
    finally:
        progress.hide()
    return [found[table] for table in tables]


def opening_result(table: str, answer: Answer) -> Result:
    if not isinstance(answer, Accepted):
        return failure(table, answer)
    if not isinstance(event := answer.events[0], events.TableOpened):
        return Result(table, "done", "resumed", f"Round {event.round} is resumed.")
    detail = f"Open: {event.mode}, {stake_range(event.rules, event.currency)} a hand."
    if before := event.previous_rules:
        warning = f"Its rules have changed: {changes_between(before, event.rules)}."
        return Result(table, "done", "opened", f"{detail} It keeps its other rules.", warning)
    return Result(table, "done", "opened", detail + " It keeps its rules." * (event.seq > 1))


def setting_result(table: str, answer: Answer) -> Result:
    if not isinstance(answer, Accepted):
        return failure(table, answer)
    number = (answer.events[0].round or 0) + 1
    when = "which is open" if len(answer.events) > 1 else "after the one in play"
    return Result(table, "done", "changed", f"The new rules hold from round {number}, {when}.")


async def _show(client: Client, table: str, player: str | None) -> events.TableShown | Result:
    answer = await client.send(commands.ShowTable(id=new_id(), table=table, player=player))
    if isinstance(answer, Accepted) and isinstance(shown := answer.events[0], events.TableShown):
        return shown
    return failure(table, answer)


def is_closing(answer: Answer) -> bool:
    """Whether the table is closing or closed. To close a table twice is no failure."""
    was_already = isinstance(answer, Rejected) and answer.reason == "table_closed"
    return was_already or isinstance(answer, Accepted)


def _voided(table: str, answer: Accepted) -> Result:
    refunds = [event for event in answer.events if isinstance(event, events.PlayerSettled)]
    detail = f"Round {answer.events[0].round} is void, "
    if refunds:
        sums: Counter[str] = Counter()
        for each in refunds:
            sums[each.currency] += each.payout
        money = listed([format_money(amount, currency) for currency, amount in sums.items()])
        detail += f"and {money} goes back to {counted(len(refunds), 'player')}."
    else:
        detail += "and had no stakes."
    return Result(table, "done", "voided", detail)


def failure(table: str, answer: Answer) -> Result:
    match answer:
        case Rejected() | DeadLettered():
            is_unknown = answer.reason == "unknown_table"
            detail = "No such table was ever opened." if is_unknown else answer.detail
            return Result(table, "refused", answer.reason, detail)
        case Stale():
            return Result(table, "refused", "stale", "That round is not the open one.")
        case TimedOut():
            detail = (
                f"No answer in {answer.seconds:g} seconds. Is 'blackjack serve' running? "
                "The command may still be carried out when the server starts."
            )
            return Result(table, "unanswered", "timed_out", detail)
    return Result(table, "refused", "repeated", str(answer))
