"""A table that a client has joined: its view, its seats, and the operator's commands."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from blackjack_contracts.client.answers import Answer, ClientError, NotSent, require
from blackjack_contracts.client.seat import Seat, TakeMoney, new_id
from blackjack_contracts.client.view import TableView
from blackjack_contracts.commands import CloseTable, ShowTable, VoidRound
from blackjack_contracts.events import Event, TableOpened, TableResumed, TableShown, WindowOpened

if TYPE_CHECKING:
    from blackjack_contracts.client.client import Client

_Found = TypeVar("_Found")


class Table:
    """Get one from `Client.open_table` or `Client.join`."""

    def __init__(self, client: "Client", id: str) -> None:
        self.id = id
        self._client = client
        self._view: TableView | None = None
        self._joining = 0
        self._followers: dict[str, Seat] = {}  # By player: those who follow the chart.
        self._change = asyncio.Event()

    @property
    def view(self) -> TableView:
        """The table now. It is one object, which changes in place."""
        if self._view is None:
            raise ClientError(f"The table {self.id!r} is not joined yet.")
        return self._view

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
    ) -> Seat:
        """A player's place here, with any stakes they already have. Raises `NotAccepted`.

        `take_money` is asked before each command that brings money. With `follow_chart` the
        client funds every live double and split that the hook allows, and declines the others.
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
        if self._client._tables.get(self.id) is self:
            del self._client._tables[self.id]
        self._wake()

    def _check(self) -> None:
        self._client._check()
        if self._client._tables.get(self.id) is not self:
            raise ClientError(f"The client has left the table {self.id!r}.")

    def _hear(self, events: list[Event]) -> None:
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
