"""The steps of a check. Each makes a call, and then asks for the balance to see what has moved."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Any

from blackjack.gateway.calls import Balance, Call, Close, Credit, Debit, Rollback
from blackjack.gateway.wallet import HttpWallet, Reply, Signer

STAKE = 10  # In minor units.
COPIES = 8  # Calls that are made at the same moment.

_AWAY = (None, 429, 502, 503, 504)  # These say nothing about how the wallet treats the call.


class Wrong(Exception):
    """The wallet did what no right one does."""


class Unchecked(Exception):
    """The check could not be made."""


class Trial:
    """In each step, `what` names the call for the reader, as in "a repeated debit"."""

    def __init__(self, wallet: HttpWallet, account: Balance, keys: Sequence[bytes]) -> None:
        self._wallet, self.account, self.keys = wallet, account, keys
        self.balance = 0  # What a right wallet has now.
        self._open: dict[str, Debit] = {}

    def debit(self, amount: int = STAKE, **more: Any) -> Debit:
        ids = {"transaction": f"check-{secrets.token_hex(16)}", "round_id": secrets.token_hex(16)}
        usual = {"amount": amount, "game": "check-wallet", "kind": "bet", "meta": {}}
        return Debit.model_validate(dict(self.account) | ids | usual | more)

    async def new(self, call: Call, what: str, moves: int) -> None:
        """The wallet has not seen this transaction, and must take it."""
        reply = await self.send(call)
        if isinstance(call, Debit) and reply.status == 403:
            raise Unchecked("It answered 403 to a debit, so the player is blocked or at a limit.")
        await self._expect_done(reply, what, moves)
        if reply.balance != self.balance:
            raise Wrong(
                f"Its answer to {what} has the balance {reply.balance}, and not {self.balance}."
            )

    async def stake(self, amount: int = STAKE, **more: Any) -> Debit:
        debit = self.debit(amount, **more)
        await self.new(debit, f"a debit of {amount}", -amount)
        return debit

    async def pay(self, debit: Debit, amount: int) -> None:
        await self.new(credit_of(debit, amount), f"a credit of {amount}", amount)

    async def repeat(self, call: Call, what: str) -> None:
        """The answer may have the first answer's balance, or the present one."""
        await self._expect_done(await self.send(call), what, 0)

    async def refused(self, call: Call, what: str, sign: Signer | None = None) -> int | None:
        reply = await self.send(call, sign)
        await self.expect_move(what, 0)
        if reply.status in range(200, 300):
            raise Wrong(f"It answered {reply.status} to {what}.")
        return reply.status

    async def at_once(self, calls: Sequence[Call], what: str, moves: int) -> None:
        """A call that fails in the crowd is made again by itself, as the gateway repeats one."""
        replies = await asyncio.gather(*map(self._call, calls))
        for call, reply in zip(calls, replies, strict=True):
            if not reply.is_done and reply.status not in (402, 403):
                reply = await self.send(call)
            if not reply.is_done:
                raise Wrong(f"For one of {what}, {reply.trouble}.")
        await self.expect_move(what, moves)

    async def send(self, call: Call, sign: Signer | None = None) -> Reply:
        reply = await self._call(call, sign)
        if reply.status in _AWAY:
            raise Unchecked(f"The call to /{call.path} failed: {reply.trouble}.")
        return reply

    async def expect_move(self, what: str, moves: int) -> None:
        before, self.balance = self.balance, await self.read_balance()
        if (moved := self.balance - before) != moves:
            raise Wrong(f"After {what}, the balance moved by {moved:+}, and not by {moves:+}.")

    async def read_balance(self) -> int:
        reply = await self.send(self.account)
        if reply.balance is not None:
            return reply.balance
        if reply.status == 200:
            raise Wrong(f"For /balance, {reply.trouble}.")
        doubt = (
            "Does it have this secret, and the right time? "
            "The signature's key is the secret's text after whsec_, decoded from base64."
        )
        if reply.status not in (401, 403):
            doubt = "Is --wallet-url right, and does it know this secret, player and currency?"
        raise Unchecked(f"It answered {reply.status} to /balance, with a right signature. {doubt}")

    async def tidy_up(self) -> list[str]:
        """Roll back each debit that may have taken money. Return those that stay open."""
        await asyncio.gather(*(self._call(rollback_of(each)) for each in self._open.values()))
        return list(self._open)

    async def _call(self, call: Call, sign: Signer | None = None) -> Reply:
        is_new = isinstance(call, Debit) and call.transaction not in self._open
        if isinstance(call, Debit):
            self._open[call.transaction] = call
        reply = await self._wallet.call(call, sign)
        if isinstance(call, Close) and reply.is_done:
            self._open.pop(call.debit, None)
        elif isinstance(call, Debit) and is_new and reply.status in (401, 402, 403):
            self._open.pop(call.transaction, None)
        return reply

    async def _expect_done(self, reply: Reply, what: str, moves: int) -> None:
        if not reply.is_done:
            raise Wrong(f"For {what}, {reply.trouble}.")
        await self.expect_move(what, moves)


def credit_of(debit: Debit, amount: int) -> Credit:
    return Credit.model_validate(_closing(debit) | {"amount": amount})


def rollback_of(debit: Debit) -> Rollback:
    return Rollback.model_validate(_closing(debit) | {"reason": "unanswered"})


def _closing(debit: Debit) -> dict[str, Any]:
    return dict(debit) | {"transaction": f"close-{debit.transaction}", "debit": debit.transaction}
