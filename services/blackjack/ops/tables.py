"""Sending an operator's commands to the tables, and putting each answer into words."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from blackjack.common.amounts import format_amount, format_money
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.kafka_errors import client_errors_explained
from blackjack.common.wording import counted, listed, rule_changes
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
from blackjack_contracts.rules import CurrencyLimits, RuleChanges, Rules

RETRY_SECONDS = 5.0  # This is long, because thousands of tables may be closing at once.

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Result:
    """What came of one command at one table."""

    table: str
    outcome: Literal["done", "refused", "unfinished", "unanswered"]
    reason: str  # A stable code: the table's new state, or why the command did nothing.
    detail: str
    warning: str | None = None


class Operator:
    def __init__(self, connection: Connection, timeout: float) -> None:
        self.connection, self._timeout = connection, timeout
        self._closed: set[str] = set()
        self._halts: dict[str, str] = {}  # Why each halted table halted.
        self._one_closed = asyncio.Event()

    def open(self, command: commands.OpenTable) -> Result:
        answer = self._run(lambda client: client.send(command))
        if isinstance(answer, Rejected) and (halt := self._halts.get(command.table)):
            return Result(command.table, "refused", "table_halted", f"Still halted: {halt}.")
        return _opening(command.table, answer)

    def reopen(self, tables: list[str], by: str | None) -> list[Result]:
        asked = [commands.ReopenTable(id=new_id(), table=table, by=by) for table in tables]
        answers = self._run(lambda client: _send_all(client, asked)) if asked else {}
        return [_opening(table, answer) for table, answer in answers.items()]

    def set_rules(self, table: str, changes: RuleChanges, by: str | None) -> Result:
        command = commands.SetRules(id=new_id(), table=table, rules=changes, by=by)
        answer = self._run(lambda client: client.send(command))
        if not isinstance(answer, Accepted):
            return _failure(table, answer)
        number = (answer.events[0].round or 0) + 1
        when = "which is open" if len(answer.events) > 1 else "after the one in play"
        return Result(table, "done", "changed", f"The new rules hold from round {number}, {when}.")

    def close(
        self, tables: list[str], reason: str | None, by: str | None, wait: int | None
    ) -> list[Result]:
        asked = [commands.CloseTable(id=new_id(), table=t, reason=reason, by=by) for t in tables]

        async def close_all(client: Client) -> list[Result]:
            answers = await _send_all(client, asked)
            closing = {table for table, answer in answers.items() if _is_closing(answer)}
            with suppress(TimeoutError):
                async with asyncio.timeout(wait or 0):
                    while not closing <= self._closed:
                        self._one_closed.clear()
                        await self._one_closed.wait()
            return [
                self._closing(table, wait) if table in closing else _failure(table, answer)
                for table, answer in answers.items()
            ]

        return self._run(close_all) if tables else []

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
                _voided(table, answer) if isinstance(answer, Accepted) else _failure(table, answer)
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
                    return await work(client)

        return run_on_kafka(self.connection, with_client())

    def _on_message(self, message: events.Event | events.DeadLetter) -> None:
        if isinstance(message, events.TableHalted):
            self._halts[message.table] = message.reason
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


async def _send_all(client: Client, asked: Sequence[commands.Command]) -> dict[str, Answer]:
    """Send the commands at once, and return each table's answer."""
    answers = await asyncio.gather(*map(client.send, asked))
    return {command.table: answer for command, answer in zip(asked, answers, strict=True)}


def _opening(table: str, answer: Answer) -> Result:
    if not isinstance(answer, Accepted):
        return _failure(table, answer)
    if not isinstance(event := answer.events[0], events.TableOpened):
        return Result(table, "done", "resumed", f"Round {event.round} is resumed.")
    detail = f"Open: {event.mode}, {stake_range(event.rules, event.currency)} a hand."
    if (before := event.previous_rules) is None:
        return Result(table, "done", "opened", detail)
    changes = changes_between(before, event.rules)
    warning = (
        f"Its rules have changed: {changes}. 'blackjack table set' changes them back, "
        "and 'blackjack table reopen' would have kept them."
    )
    return Result(table, "done", "opened", detail, warning)


async def _show(client: Client, table: str, player: str | None) -> events.TableShown | Result:
    answer = await client.send(commands.ShowTable(id=new_id(), table=table, player=player))
    if isinstance(answer, Accepted) and isinstance(shown := answer.events[0], events.TableShown):
        return shown
    return _failure(table, answer)


def _is_closing(answer: Answer) -> bool:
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


def _failure(table: str, answer: Answer) -> Result:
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
                "The command may still count when it is."
            )
            return Result(table, "unanswered", "timed_out", detail)
    return Result(table, "refused", "repeated", str(answer))
