"""A table that a client has joined: its view, the operator's commands, and its seats."""

import asyncio
import inspect
import logging
import secrets
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from pydantic import TypeAdapter

from blackjack_contracts.client.answers import Answer, ClientError, NotSent, require
from blackjack_contracts.client.view import Decision, RoundView, TableView
from blackjack_contracts.commands import (
    COMMAND,
    CancelBet,
    CloseTable,
    Command,
    PlaceBet,
    ReopenTable,
    SetRules,
    ShowTable,
    VoidRound,
)
from blackjack_contracts.events import (
    Event,
    PlayerSettled,
    TableOpened,
    TableResumed,
    TableShown,
    WindowOpened,
)
from blackjack_contracts.fields import Option
from blackjack_contracts.money import Funded
from blackjack_contracts.rules import RuleChanges

# Takes `money.amount_of(command)` under the command's id, and says whether it could.
TakeMoney = Callable[[Funded], bool | Awaitable[bool]]

_BY_THE_CHART = ("double", "split")
_OPTION: TypeAdapter[Option] = TypeAdapter(Option)
_Found = TypeVar("_Found")


log = logging.getLogger("blackjack_contracts.client")

_Result = TypeVar("_Result")


class Sender(NamedTuple):
    """What a table and its seats need of their client."""

    send: Callable[[Command], Awaitable[Answer]]
    check: Callable[[], None]  # Raises if the client has stopped.
    spawn: Callable[[Coroutine[Any, Any, None]], None]
    tables: dict[str, Any]  # Those that it has joined, by id.


def new_id() -> str:
    return str(uuid.uuid4())


async def called(result: _Result | Awaitable[_Result]) -> _Result:
    """Return the result of a caller's hook, which may be plain or async."""
    return await result if inspect.isawaitable(result) else result


class Table:
    """Get one from `Client.open_table` or `Client.join`."""

    def __init__(self, client: Sender, id: str) -> None:
        self.id = id
        self._client = client
        self._view: TableView | None = None
        self._joining = 0
        self._followers: dict[str, Seat] = {}  # By player: those who follow the chart.
        self._change = asyncio.Event()
        self._broker_clock_lead = 0.0  # In seconds, over the monotonic clock.

    @property
    def view(self) -> TableView:
        """The table now. It is one object, which changes in place."""
        if self._view is None:
            raise ClientError(f"The table {self.id!r} is not joined yet.")
        return self._view

    @property
    def seconds_to_next_bet(self) -> float:
        """How long remains until the open round's `not_before`, or 0."""
        round_ = self.view.round
        if round_ is None or round_.not_before is None:
            return 0.0
        return max(0.0, round_.not_before / 1000 - self._broker_clock_lead - time.monotonic())

    async def until(self, condition: Callable[[TableView], _Found | None]) -> _Found:
        """Wait until `condition(view)` gives something true, and return that."""
        while not (found := condition(self.view)):
            self._check()
            await self._change.wait()
        return found

    async def changed(self, since: int | None = None) -> TableView:
        """Wait for an event after seq `since`, which is by default the view's present one."""
        seq = self.view.seq if since is None else since
        await self.until(lambda view: view.seq > seq)
        return self.view

    async def seat(
        self, player: str, *, take_money: TakeMoney | None = None, follow_chart: bool = False
    ) -> "Seat":
        """Seat a player here, with any stakes they already have. Raises `NotAccepted`.

        `take_money` is asked before each command that brings money. With `follow_chart` the client
        funds every live double and split that the hook allows, and declines the others.
        """
        if self.view.round and self.view.round.joined_late:
            require(await self.show(player))
        seat = Seat(self, player, take_money, follow_chart)
        self._followers.pop(player, None)
        if follow_chart:
            self._followers[player] = seat
            seat._follow()
        return seat

    async def show(self, player: str | None = None) -> Answer:
        return await self._client.send(ShowTable(id=new_id(), table=self.id, player=player))

    async def close(self, reason: str | None = None, *, by: str | None = None) -> Answer:
        """Refuse new bets. A round with stakes is played out first."""
        return await self._client.send(CloseTable(id=new_id(), table=self.id, reason=reason, by=by))

    async def reopen(self, *, by: str | None = None) -> Answer:
        """Open the closed table with the rules that it last had."""
        return await self._client.send(ReopenTable(id=new_id(), table=self.id, by=by))

    async def set_rules(
        self,
        rules: RuleChanges | None = None,
        *,
        unset: list[str] | None = None,
        by: str | None = None,
    ) -> Answer:
        """From the next round, change the rules that are named, and take away those in `unset`."""
        command = SetRules(id=new_id(), table=self.id, rules=rules, unset=unset, by=by)
        return await self._client.send(command)

    async def void(
        self, reason: str | None = None, *, by: str | None = None, round_id: str | None = None
    ) -> Answer:
        """Call off a round, by default the one open in the view, and pay every stake back."""
        if not (round_id := round_id or (self.view.round.id if self.view.round else None)):
            return NotSent("no_round")
        command = VoidRound(id=new_id(), table=self.id, round_id=round_id, reason=reason, by=by)
        return await self._client.send(command)

    def leave(self) -> None:
        """Let go of the view and the seats. The table itself plays on."""
        if self._client.tables.get(self.id) is self:
            del self._client.tables[self.id]
        self._wake()

    def _check(self) -> None:
        self._client.check()
        if self._client.tables.get(self.id) is not self:
            raise ClientError(f"The client has left the table {self.id!r}.")

    async def _wait_for_not_before(self, round_: RoundView) -> None:
        while round_.ended is None and (seconds := self.seconds_to_next_bet):
            self._check()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._change.wait()

    def _read_broker_clock(self, first: Event) -> None:
        """Tell the broker's time from a command's stamp, since our wall clock may be wrong.

        The stamp is already in the past, so a wait that is measured from it never ends early.
        Only bets count once there is a view: other topics may be on brokers with other clocks.
        """
        if self._view is None or (first.command or {}).get("type") == "place_bet":
            stamp = first.time if first.queued is None else first.queued
            self._broker_clock_lead = stamp / 1000 - time.monotonic()

    def _apply(self, events: list[Event]) -> None:
        self._read_broker_clock(events[0])
        for event in events:
            if self._view:
                self._view.apply(event)
            elif isinstance(event, TableOpened | TableShown):
                self._view = TableView.starting_at(event)
        if isinstance(events[-1], WindowOpened | TableResumed):
            for seat in self._followers.values():
                seat._follow()
        self._wake()

    def _wake(self) -> None:
        self._change.set()
        self._change.clear()


class Seat:
    """Get one from `Table.seat`."""

    def __init__(
        self, table: Table, player: str, take_money: TakeMoney | None, follow_chart: bool
    ) -> None:
        self.table, self.player = table, player
        self._take_money, self._follow_chart = take_money, follow_chart
        self._round = table.view.round

    @property
    def round(self) -> RoundView | None:
        """The round of this seat's latest bet, even after it has ended."""
        open_round = self.table.view.round
        if open_round and self.player in open_round.wagers:
            self._round = open_round
        return self._round

    @property
    def asked(self) -> list[Decision]:
        """The player's open decisions, without those that the client answers by the chart."""
        return [each for each in self._unanswered() if not self._follows(each)]

    async def bet(
        self,
        stakes: Mapping[str, int],
        *,
        client_seed: str | None = None,
        currency: str | None = None,
        meta: Mapping[str, str] | None = None,
        valid_until: int | None = None,
    ) -> Answer:
        """Stake minor units on hands of the open round, as in `{"1": 500, "3": 1000}`.

        With no client seed the house alone would fix the cards, so the default is a random one.
        The bet waits for the round's `not_before`, and only then asks for the money. It is never
        sent again under a new id, since that would take the money a second time.
        """
        view = self.table.view
        self._round = round_ = view.round
        if round_ is None:
            return NotSent("no_round")
        command = PlaceBet(
            id=new_id(),
            table=self.table.id,
            round_id=round_.id,
            player=self.player,
            currency=currency or view.currency,
            stakes=dict(stakes),
            client_seed=secrets.token_hex(16) if client_seed is None else client_seed,
            meta=dict(meta) if meta else None,
            valid_until=valid_until,
        )
        if self.table.seconds_to_next_bet:
            if valid_until is not None and valid_until < (round_.not_before or 0):
                return NotSent("too_soon")
            await self.table._wait_for_not_before(round_)
            if round_.ended:  # The player has not seen the next round's commitment.
                return NotSent("round_over")
        return await self._send(command)

    async def cancel(self) -> Answer:
        """Take the bet back, while a live table's betting window is open."""
        round_ = self.table.view.round
        if round_ is None or not (wagers := round_.wagers.get(self.player)):
            return NotSent("no_bet")
        table, bet = self.table.id, wagers[0].ref
        return await self._send(
            CancelBet(id=new_id(), table=table, round_id=round_.id, player=self.player, bet=bet)
        )

    async def act(self, decision: Decision, option: Option) -> Answer:
        body: dict[str, object] = {
            "type": _OPTION.validate_python(option),
            "id": new_id(),
            "table": self.table.id,
            "round_id": decision.round_id,
            "window": decision.window,
            "player": self.player,
            "hand": decision.hand,
        }
        if (amount := decision.cost(option)) is not None:
            body["amount"] = amount
        return await self._send(COMMAND.validate_python(body))

    async def decisions(self) -> AsyncIterator[Decision]:
        """Each question of the round once, as it comes, until the player's part is over."""
        round_ = self.round
        given: set[Decision] = set()
        while round_ and not self._is_done_with(round_):
            if fresh := next((each for each in self.asked if each not in given), None):
                given.add(fresh)
                yield fresh
            else:
                await self.table.changed()

    async def settlement(self) -> PlayerSettled | None:
        """Wait for the end of the bet's round. None if the player has no stake in it."""
        if (round_ := self.round) is None:
            return None
        await self.table.until(lambda _: self._is_done_with(round_))
        return round_.settlements.get(self.player)

    def leave(self) -> None:
        """Stop following the chart. Stakes stay in play, and silence declines."""
        self._follow_chart = False
        if self.table._followers.get(self.player) is self:
            del self.table._followers[self.player]

    def _is_done_with(self, round_: RoundView) -> bool:
        return round_.ended is not None or self.player not in round_.wagers

    def _unanswered(self) -> list[Decision]:
        view = self.table.view
        if not (round_ := view.round) or not (window := round_.window) or view.status == "halted":
            return []
        asking = (round_.id, window.window, window.kind, window.deadline)
        return [
            Decision(*asking, hand, tuple(offer.options), stake, offer.price)
            for hand, offer in window.hands.items()
            if (stake := round_.stake_on(self.player, hand))
            and (self.player, hand) not in round_.answered
        ]

    async def _send(self, command: Command) -> Answer:
        self.table._check()  # Before any money is taken.
        take = self._take_money
        if take and isinstance(command, Funded) and not await called(take(command)):
            return NotSent("no_funds")
        return await self.table._client.send(command)

    def _follows(self, decision: Decision) -> bool:
        return self._follow_chart and decision.kind in _BY_THE_CHART

    def _follow(self) -> None:
        for decision in filter(self._follows, self._unanswered()):
            self.table._client.spawn(self._fund_or_decline(decision))

    async def _fund_or_decline(self, decision: Decision) -> None:
        try:
            if isinstance(await self.act(decision, decision.options[0]), NotSent):
                await self.act(decision, "decline")
        except Exception:  # Silence declines, and any money taken comes back at the round's end.
            log.exception("Could not follow the chart for %r at %r.", self.player, self.table.id)
