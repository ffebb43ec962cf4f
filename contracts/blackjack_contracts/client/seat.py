"""One player at one table: bets, decisions, and the money that they take."""

import inspect
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from blackjack_contracts.client.answers import Answer, NotSent
from blackjack_contracts.client.kafka import log
from blackjack_contracts.client.view import RoundView
from blackjack_contracts.commands import COMMAND, CancelBet, Command, PlaceBet
from blackjack_contracts.events import PlayerSettled
from blackjack_contracts.fields import Option, WindowKind
from blackjack_contracts.money import Funded

if TYPE_CHECKING:
    from blackjack_contracts.client.table import Table

# Takes `money.amount_of(command)` under the command's id, and says whether it could.
TakeMoney = Callable[[Funded], bool | Awaitable[bool]]

_BY_THE_CHART = ("double", "split")
_Result = TypeVar("_Result")


def new_id() -> str:
    return str(uuid.uuid4())


async def called(result: _Result | Awaitable[_Result]) -> _Result:
    """What a caller's hook gave, be it plain or async."""
    return await result if inspect.isawaitable(result) else result


@dataclass(frozen=True, slots=True)
class Decision:
    """One question to one player. It names its window, so a late answer can't hit the next."""

    round_id: str
    window: int
    kind: WindowKind
    deadline: int  # Milliseconds since 1970 UTC.
    hand: str
    options: tuple[Option, ...]
    stake: int
    price: int | None = None  # Surrender: basis points of the stake.

    def cost(self, option: Option) -> int | None:
        """The money that `option` takes, or None if it is free."""
        if option == "insure":
            return self.stake // 2
        return self.stake if option in ("double", "split") else None

    @property
    def surrender_pays(self) -> int | None:
        return None if self.price is None else self.stake * self.price // 10_000


class Seat:
    """Get one from `Table.seat`."""

    def __init__(
        self, table: "Table", player: str, take_money: TakeMoney | None, follow_chart: bool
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
        """What the player has yet to answer now, less what the client answers by the chart."""
        return [each for each in self._unanswered() if not self._follows(each)]

    async def bet(self, stakes: Mapping[str, int], *, client_seed: str | None = None) -> Answer:
        """Stake minor units on hands of the open round, as in `{"1": 500, "3": 1000}`."""
        view = self.table.view
        self._round = round_ = view.round
        if round_ is None:
            return NotSent("no_round")
        command = PlaceBet(
            id=new_id(),
            table=self.table.id,
            round_id=round_.id,
            player=self.player,
            currency=view.currency,
            stakes=dict(stakes),
            client_seed=client_seed,
        )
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
            "type": option,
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
            self.table._client._spawn(self._fund_or_decline(decision))

    async def _fund_or_decline(self, decision: Decision) -> None:
        try:
            if isinstance(await self.act(decision, decision.options[0]), NotSent):
                await self.act(decision, "decline")
        except Exception:  # Silence declines, and any money taken comes back at the round's end.
            log.exception("Could not follow the chart for %r at %r.", self.player, self.table.id)
