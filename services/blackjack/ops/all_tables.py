"""The commands with --all. Each reads the tables from the record, and sends only what is needed.

So a command that was killed can be run again. `maintenance` decides which tables may reopen.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple, TypeVar

from blackjack.engine.config import changed_rules
from blackjack.engine.state import TableState
from blackjack.ops import maintenance
from blackjack.ops.table_list import survey
from blackjack.ops.tables import (
    Operator,
    Result,
    failure,
    for_each,
    is_closing,
    opening_result,
    setting_result,
)
from blackjack.record.progress import Progress, ProgressBar
from blackjack_contracts import events
from blackjack_contracts.client import Accepted, Client, TimedOut
from blackjack_contracts.client.table import new_id
from blackjack_contracts.commands import CloseTable, ReopenTable, SetRules, VoidRound
from blackjack_contracts.connection import Connection
from blackjack_contracts.fields import Json, Mode
from blackjack_contracts.rules import RuleChanges
from blackjack_contracts.topics import partition_of

_HALTED = "It is halted. Resume or void its round, and run this again."

_Kept = TypeVar("_Kept")


class _Seen(NamedTuple):
    """A table as the record had it, when the command began."""

    seq: int
    status: str
    undone_close: Json | None

    @classmethod
    def of(cls, table: TableState) -> "_Seen":
        is_open = table.status == "open"
        return cls(table.seq, table.status, maintenance.undone_close(table) if is_open else None)


class AllTables(Operator):
    """An operator who can also act on every table."""

    def __init__(self, connection: Connection, timeout: float) -> None:
        super().__init__(connection, timeout)
        self._named_closes: dict[str, Json] = {}  # By table: those that came while this ran.

    def set_all(
        self,
        archive: str | None,
        mode: Mode | None,
        by: str | None,
        rules: RuleChanges | None,
        unset: list[str] | None,
    ) -> list[Result]:
        def judge(table: TableState) -> Result | bool | None:
            config = table.next_config or table.config
            if mode not in (None, config.mode):
                return None
            kept = {rule: each for rule, each in config.rules.items() if rule not in (unset or ())}
            if changed_rules(config.mode, kept, rules) == config.rules:
                return Result(table.id, "done", "unchanged", "It has these rules already.")
            return _why_not_set(table) or True

        async def set_one(client: Client, table: str) -> Result:
            command = SetRules(id=new_id(), table=table, rules=rules, unset=unset, by=by)
            return setting_result(table, await self._send(client, command))

        async def set_each(client: Client) -> list[Result]:
            found = await self._survey(archive, judge)
            tables = [table for table, each in found.items() if each is True]
            return _merged(found, await for_each(client, tables, set_one, "Changing the rules"))

        return self._run(set_each)

    def close_all(
        self, archive: str | None, reason: str | None, by: str | None, wait: int | None
    ) -> list[Result]:
        async def close_each(client: Client) -> list[Result]:
            found = await self._survey(
                archive, lambda table: None if table.status == "closed" else _Seen.of(table)
            )

            def close_of(table: str) -> CloseTable | None:
                if (seen := found[table]).status != "open":
                    return None  # A mark must not claim a table that was closed by name.
                if seen.undone_close:
                    return _repeat_of(seen.undone_close)
                meta = maintenance.mark(seen.seq)
                return CloseTable(id=new_id(), table=table, reason=reason, by=by, meta=meta)

            return await self._close(client, found, close_of, wait)

        return self._run(close_each)

    def reopen_all(self, archive: str | None, by: str | None, wait: int | None) -> list[Result]:
        async def reopen_each(client: Client) -> list[Result]:
            found = await self._survey(archive, _judge_for_reopening)
            seen = {table: each for table, each in found.items() if isinstance(each, _Seen)}
            behind = await self._partitions_behind(client, seen, by)
            deadline = time.monotonic() + (wait or 0)

            async def reopen_one(client: Client, table: str) -> Result:
                if close := seen[table].undone_close:
                    return await self._close_again(client, close)
                if partition_of(table, self._partitions) in behind:
                    detail = "No answer, so it stays closed. Is 'blackjack serve' running?"
                    return Result(table, "unanswered", "timed_out", detail)
                return await self._reopen(client, table, seen[table], by, deadline)

            closing_last = sorted(seen, key=lambda table: seen[table].status == "closing")
            return _merged(found, await for_each(client, closing_last, reopen_one, "Reopening"))

        return self._run(reopen_each)

    async def _partitions_behind(
        self, client: Client, seen: dict[str, _Seen], by: str | None
    ) -> set[int]:
        """Return the partitions whose control topic may still hold a close that we have not seen.

        Each gets a void of a round that does not exist. That changes nothing, and its answer comes
        after those of all earlier control commands.
        """
        one_of_each = {partition_of(table, self._partitions): table for table in seen}

        async def is_silent(client: Client, table: str) -> bool:
            reason = "checking that the service has read every close"
            probe = VoidRound(id=new_id(), table=table, round_id="none", reason=reason, by=by)
            return isinstance(await client.send(probe), TimedOut)

        silent = await for_each(client, one_of_each.values(), is_silent, "Asking the server")
        return {number for number, each in zip(one_of_each, silent, strict=True) if each}

    async def _reopen(
        self, client: Client, table: str, seen: _Seen, by: str | None, deadline: float
    ) -> Result:
        if seen.status == "closing":
            await self._until_closed({table}, deadline - time.monotonic(), Progress())
        if close := self._named_closes.get(table):
            return _left_closed(table, (maintenance.reason_of(close),))
        if seen.status == "closing" and table not in self._closed:
            detail = "Its round is still in play. Run this again, or give --wait."
            return Result(table, "unfinished", "closing", detail)
        command = ReopenTable(id=new_id(), table=table, by=by, meta=maintenance.mark(seen.seq))
        answer = await self._send(client, command)
        if isinstance(answer, Accepted) and (close := self._named_closes.get(table)):
            return await self._close_again(client, close)
        return opening_result(table, answer)

    async def _close_again(self, client: Client, close: Json) -> Result:
        """Repeat a close that the table rejected just before `reopen --all` opened it."""
        table, reason = close["table"], maintenance.reason_of(close)
        if not is_closing(answer := await self._send(client, _repeat_of(close))):
            return failure(table, answer)
        warning = (
            "Someone closed it by name just as it was reopened. It is closed again, but it "
            "was open for a moment, so check its rounds."
        )
        return replace(_left_closed(table, (reason,)), warning=warning)

    async def _survey(
        self, archive: str | None, keep: Callable[[TableState], _Kept | None]
    ) -> dict[str, _Kept]:
        """Call this once the client is reading, so that no event falls between the two."""
        return await survey(self.connection, ProgressBar(), archive, keep)

    def _on_message(self, message: events.Event | events.DeadLetter) -> None:
        super()._on_message(message)
        command = None if isinstance(message, events.DeadLetter) else message.command
        is_repeat = isinstance(message, events.CommandRepeated)
        if command and not is_repeat and maintenance.is_named_close(command):
            self._named_closes[command["table"]] = command


def _why_not_set(table: TableState) -> Result | None:
    """Say why the table's rules can't be set, if they can't.

    The result is unfinished if the table will soon play again under its old rules.
    """
    if table.status != "open" and not maintenance.may_reopen(table):
        reasons = maintenance.closing_reasons(table)
        detail = f"Not changed. It is closed: {'; '.join(reasons)}."
        return Result(table.id, "left", "closed", detail, closed_for=reasons)
    if table.halted:
        return Result(table.id, "unfinished", "halted", f"Not changed. {_HALTED}")
    if table.status != "open":
        detail = "Not changed. Run this again after 'blackjack table reopen --all'."
        return Result(table.id, "unfinished", table.status, detail)
    return None


def _judge_for_reopening(table: TableState) -> Result | _Seen | None:
    if table.status == "open":
        return seen if (seen := _Seen.of(table)).undone_close else None
    if not maintenance.may_reopen(table):
        return _left_closed(table.id, maintenance.closing_reasons(table))
    if table.halted and table.round:
        return Result(table.id, "unfinished", "halted", _HALTED)
    return _Seen.of(table)


def _left_closed(table: str, reasons: tuple[str, ...]) -> Result:
    detail = f"Left closed: {'; '.join(reasons)}."
    return Result(table, "left", "closed", detail, closed_for=reasons)


def _repeat_of(close: Json) -> CloseTable:
    return CloseTable.model_validate(close | {"id": new_id()})


def _merged(found: Mapping[str, object], sent: list[Result]) -> list[Result]:
    """Add the results that needed no command, and order them all by name."""
    unsent = [each for each in found.values() if isinstance(each, Result)]
    return sorted(sent + unsent, key=lambda result: result.table)
