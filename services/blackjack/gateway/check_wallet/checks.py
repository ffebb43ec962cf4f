"""What a right wallet does. Each check leaves a right wallet's balance as it found it."""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from blackjack.common.errors import CannotRun
from blackjack.common.terminal.checks import CheckResult, some
from blackjack.gateway.calls import Balance, Call
from blackjack.gateway.check_wallet.trial import (
    COPIES,
    STAKE,
    Trial,
    Unchecked,
    Wrong,
    credit_of,
    rollback_of,
)
from blackjack.gateway.wallet import HttpWallet, Signer, signed
from blackjack_contracts.limits import INTEGER_MAX

BALANCE_MIN = COPIES * STAKE
RACES = 3  # A race may be missed by luck, so it is run this often.
OLD_SECONDS = 3600  # Standard Webhooks' libraries allow 300.

_Steps = Callable[[Trial], Awaitable[None]]


class Check(NamedTuple):
    name: str
    steps: _Steps
    holds: str
    cure: str


CHECKS: list[Check] = []  # In the order of this file. All the others rely on the first.


class _Doubtful(Wrong):
    """It does no harm with the wallet's present settings, so it is only a warning."""


def _check(name: str, holds: str, cure: str) -> Callable[[_Steps], None]:
    return lambda steps: CHECKS.append(Check(name, steps, holds, cure))


@_check(
    "debit",
    "A debit takes its amount, and its rollback gives that back.",
    'Answer each call with 200 and the balance after it, in minor units, as in {"balance": 1250}. '
    "Nobody else may use the account during this check.",
)
async def _debit(trial: Trial) -> None:
    await trial.new(rollback_of(await trial.stake()), "the debit's rollback", STAKE)


@_check(
    "credit",
    "Each debit of a round is paid by a credit of its own.",
    "Add the credit's amount, which includes the stake. Tell calls apart by transaction, and not "
    "by round_id, since a double, a split and insurance are further debits of one round.",
)
async def _credit(trial: Trial) -> None:
    bet = await trial.stake(2 * STAKE)
    double = await trial.stake(kind="double", round_id=bet.round_id)
    await trial.pay(bet, STAKE)
    await trial.pay(double, 2 * STAKE)


@_check(
    "zero",
    "A credit of 0 closes a debit that has lost.",
    "Store a credit of 0 like any other, and answer 200. The gateway repeats it until you do.",
)
async def _zero(trial: Trial) -> None:
    await trial.pay(lost := await trial.stake(), 0)
    await trial.pay(await trial.stake(), 2 * STAKE)
    await trial.repeat(rollback_of(lost), "a rollback that follows a credit of 0")


@_check(
    "repeats",
    "A repeated debit, credit or rollback gets 200, and moves no money.",
    "Store each transaction with its money, and answer 200 to one that you already have.",
)
async def _repeats(trial: Trial) -> None:
    won, undone = await trial.stake(), await trial.stake()
    await trial.repeat(won, "a repeated debit")
    for close in (credit_of(won, STAKE), rollback_of(undone)):
        await trial.new(close, f"a {close.path}", STAKE)
        await trial.repeat(close, f"a repeated {close.path}")
    for debit in (won, undone):
        await trial.send(debit)
        await trial.expect_move("a debit that is repeated when it is closed", 0)


@_check(
    "races",
    "Calls that come at the same moment each count once.",
    "Lock the account, look for the transaction, store it and move the money, all in one database "
    "transaction. Give the transaction's id a unique index.",
)
async def _races(trial: Trial) -> None:
    for _ in range(RACES):
        won, undone = trial.debit(), trial.debit()
        for call in (won, credit_of(won, STAKE), undone, rollback_of(undone)):
            moves = -STAKE if call.path == "debit" else STAKE
            await trial.at_once([call] * COPIES, f"{COPIES} copies of a {call.path}", moves)
        debits, total = [trial.debit() for _ in range(COPIES)], COPIES * STAKE
        await trial.at_once(debits, f"{COPIES} different debits", -total)
        credits = [credit_of(debit, STAKE) for debit in debits]
        await trial.at_once(credits, f"{COPIES} different credits", total)


@_check(
    "closing",
    "A debit is closed once: by its credit or its rollback, whichever comes first.",
    "Both calls have the same transaction, so look it up among credits and rollbacks alike. "
    "Answer 200 to the second, and move nothing.",
)
async def _closing(trial: Trial) -> None:
    won, undone = await trial.stake(), await trial.stake()
    await trial.pay(won, STAKE)
    await trial.repeat(rollback_of(won), "a rollback that follows a credit")
    await trial.new(rollback_of(undone), "a rollback", STAKE)
    await trial.repeat(credit_of(undone, 2 * STAKE), "a credit that follows a rollback")


@_check(
    "late debit",
    "A rollback that comes before its debit moves nothing, and the debit is then refused.",
    "Store such a rollback, move nothing, and answer 200. Answer 403 to a debit whose rollback you "
    "have, or the player loses a stake that was never played.",
)
async def _late_debit(trial: Trial) -> None:
    debit = trial.debit()
    await trial.new(rollback_of(debit), "a rollback whose debit has not come", 0)
    await trial.refused(debit, "a debit that follows its rollback")


@_check(
    "no funds",
    "A debit above the balance gets 402, and neither it nor its rollback moves money.",
    "Answer 402 and take nothing. If that answer is lost, a rollback follows, which must give back "
    "only what the debit took.",
)
async def _no_funds(trial: Trial) -> None:
    debit, what = trial.debit(trial.balance + 1), "a debit above the balance"
    if (status := await trial.refused(debit, what)) != 402:
        raise Wrong(f"It answered {status} to {what}.")
    await trial.new(rollback_of(debit), "the rollback of a refused debit", 0)


@_check(
    "text",
    "A call is taken with any text in its meta.",
    "Check the signature over the body's bytes as they came, and then read them as UTF-8.",
)
async def _text(trial: Trial) -> None:
    await trial.pay(await trial.stake(meta={"note": 'È l\'asso di "picche" </♠> 🂡'}), STAKE)


@_check(
    "signature",
    "Each call is refused if its signature is missing, by another key, or of another body.",
    "Check the signature before anything else, on all four routes, and answer 401 if it is wrong. "
    "Otherwise whoever can reach the wallet can move money.",
)
async def _signature(trial: Trial) -> None:
    keys = trial.keys
    await _forge(trial, "no signature", lambda id_, _: signed(id_, _now(), b"", []))
    await _forge(trial, "no headers of Standard Webhooks", lambda *_: {})
    await _forge(trial, "another key's signature", _signer([secrets.token_bytes(32)]))
    await _forge(trial, "another body's signature", lambda id_, _: signed(id_, _now(), b"{}", keys))


@_check(
    "timestamp",
    "Each call is refused if it was signed an hour ago.",
    "Answer 401 if webhook-timestamp is over five minutes from your clock, so that a recorded call "
    "can't be sent again later.",
)
async def _timestamp(trial: Trial) -> None:
    await _forge(trial, "a signature that is an hour old", _signer(trial.keys, OLD_SECONDS))


@_check(
    "rotation",
    "One right signature among several is enough.",
    "Split webhook-signature at spaces, and try each part. The gateway signs with two secrets "
    "while one replaces the other.",
)
async def _rotation(trial: Trial) -> None:
    keys = [secrets.token_bytes(32), *trial.keys, secrets.token_bytes(32)]
    if not (reply := await trial.send(trial.account, _signer(keys))).is_done:
        raise _Doubtful(f"For a call with several signatures, {reply.trouble}.")


async def _forge(trial: Trial, fault: str, sign: Signer) -> None:
    held = await trial.stake()
    calls: list[Call] = [trial.debit(), credit_of(held, STAKE), rollback_of(held), trial.account]
    for call in calls:
        await trial.refused(call, f"a call to /{call.path} with {fault}", sign)
    await trial.new(rollback_of(held), "a rollback that follows a forged one", STAKE)


def _signer(keys: Sequence[bytes], age_seconds: int = 0) -> Signer:
    return lambda id_, body: signed(id_, _now() - age_seconds, body, keys)


def _now() -> int:
    return int(time.time())


async def examine(
    url: str, keys: Sequence[bytes], account: Balance, report: Callable[[CheckResult], None]
) -> None:
    """Report each check. Raise CannotRun if one could not be made, unless another has failed."""
    has_failed, why_not = False, None
    async with HttpWallet(url, keys) as wallet:
        for check in CHECKS:
            result = _result(check, "skipped", "It needs the checks before it.")
            if not why_not:
                result = await _make(check, Trial(wallet, account, keys))
                has_failed |= result.status == "failed"
                if result.status == "skipped" or (has_failed and check is CHECKS[0]):
                    why_not = result.detail
            report(result)
    if why_not and not has_failed:
        raise CannotRun(f"The wallet could not be checked. {why_not}")


async def _make(check: Check, trial: Trial) -> CheckResult:
    try:
        trial.balance = await trial.read_balance()
        if not BALANCE_MIN <= trial.balance < INTEGER_MAX:
            raise Unchecked(
                f"The balance is {trial.balance}. Give the account at least {BALANCE_MIN} minor "
                "units, and fewer than 2^53."
            )
        await check.steps(trial)
        result = _result(check, "ok", check.holds)
    except Wrong as fault:
        status = "warning" if isinstance(fault, _Doubtful) else "failed"
        result = _result(check, status, str(fault), check.cure)
    except Unchecked as cause:
        result = _result(check, "skipped", str(cause))
    finally:
        left = await trial.tidy_up()
    if left and result.status != "ok":
        return result._replace(detail=f"{result.detail} These debits may be open: {some(left)}.")
    return result


def _result(check: Check, *fields: Any) -> CheckResult:
    return CheckResult(check.name, *fields)
