"""`blackjack check-wallet`, on the example wallet and on one with each fault that it looks for."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, closing

import pytest
from aiohttp import web

from blackjack.common.errors import CannotRun
from blackjack.gateway.calls import Balance
from blackjack.gateway.check_wallet.checks import BALANCE_MIN, CHECKS, examine
from blackjack.playground.local_kafka.broker import LOOPBACK
from blackjack.wallet import seamless
from tests.gateway.books import KEY, SECRET, START, Books
from tests.support.nobody import nobody  # noqa: F401
from tests.support.tools import blackjack

ACCOUNT = Balance(player="tester", currency="EUR")


class Faulty(Books):
    """A wallet that is right but for the one named fault."""

    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.seen, self.lock = fault, set(), asyncio.Lock()

    @property
    def balance(self):
        return self.balances["tester", "EUR"]

    def add(self, amount):
        self.balances["tester", "EUR"] += amount
        return 200

    def is_signed(self, name, headers, body):
        given = headers.get("webhook-signature")
        match self.fault:
            case "checks no signature":
                return True
            case "takes a call without a signature" if given is None:
                return True
            case "checks no credit's signature" if name == "credit":
                return True
            case "checks no timestamp" if given:
                with pytest.MonkeyPatch.context() as clock:
                    clock.setattr(time, "time", lambda: int(headers["webhook-timestamp"]))
                    return seamless.is_signed(headers, body, [KEY])
            case "reads only the first signature" if given:
                headers = headers | {"webhook-signature": given.split()[0]}
            case "signs the body as it writes it":
                body = json.dumps(json.loads(body), separators=(",", ":")).encode()
        return seamless.is_signed(headers, body, [KEY])

    async def status(self, name, call):
        id_, amount, debit = call.get("transaction"), call.get("amount"), call.get("debit")
        is_repeat, is_close = (name, id_) in self.seen, name in ("credit", "rollback")
        is_too_much = name == "debit" and amount > self.balance
        is_early = name == "rollback" and debit not in self.debits
        first_close = self.closes.get(debit, {}).get("call")
        was_refused = ("debit", debit) in self.seen and debit not in self.debits
        self.seen.add((name, id_))
        match self.fault:
            case "takes no money" if name == "debit":
                return 200
            case "takes one debit in a round" if call.get("kind") == "double":
                return 409
            case "pays the stake on top" if name == "credit" and not first_close:
                self.add(self.debits[debit]["amount"])
            case "refuses a credit of 0" if amount == 0:
                return 400
            case "forgets a credit of 0" if amount == 0:
                return 200
            case "takes a debit twice" if name == "debit" and is_repeat and id_ in self.debits:
                return self.add(-amount)
            case "pays a credit twice" if name == "credit" and is_repeat:
                return self.add(amount)
            case "rolls back twice" if name == "rollback" and is_repeat:
                return self.add(amount)
            case "refuses a repeated credit" if name == "credit" and is_repeat:
                return 409
            case "looks before it locks" if is_close and not first_close:
                await asyncio.sleep(0.05)
                self.closes.pop(debit, None)
            case "loses an update" if name == "debit":
                before = self.balance
                await asyncio.sleep(0.05)
                self.balances["tester", "EUR"] = before
            case "credits after a rollback" if (first_close, name) == ("rollback", "credit"):
                return self.add(amount)
            case "rolls back after a credit" if (first_close, name) == ("credit", "rollback"):
                return self.add(amount)
            case "refuses an early rollback" if is_early:
                return 404
            case "pays an early rollback" if is_early:
                self.add(amount)
            case "forgets an early rollback" if is_early:
                return 200
            case "allows an overdraft" if is_too_much:
                self.debits[id_] = call
                return self.add(-amount)
            case "answers 400 for no funds" if is_too_much:
                return 400
            case "gives back what it refused" if was_refused:
                self.add(amount)
            case "goes away" if amount == 0:
                return 503
            case "is busy in a race" if self.lock.locked():
                return 409
            case "is busy in a race" if id_:
                async with self.lock:
                    await asyncio.sleep(0.005)
        return self.apply(name, call)

    async def answer(self, request):
        name, body = request.match_info["name"], await request.read()
        if not self.is_signed(name, {k.lower(): v for k, v in request.headers.items()}, body):
            return web.Response(status=401)
        before = self.balance
        status = await self.status(name, json.loads(body))
        shown = {"answers in major units": self.balance / 100, "answers too early": before}
        return web.json_response({"balance": shown.get(self.fault, self.balance)}, status=status)

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_post("/{name}", self.answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, 0).start()
            yield f"http://{LOOPBACK}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()


FAULTS = {  # A check that fails, and some of what it says.
    "answers in major units": ("debit", "whole number"),
    "answers too early": ("debit", "has the balance 100000, and not 99990"),
    "takes no money": ("debit", "moved by +0, and not by -10"),
    "takes one debit in a round": ("credit", "answered 409"),
    "pays the stake on top": ("credit", "moved by +30, and not by +10"),
    "refuses a credit of 0": ("zero", "a credit of 0, it answered 400"),
    "forgets a credit of 0": ("zero", "a rollback that follows a credit of 0"),
    "takes a debit twice": ("repeats", "a repeated debit"),
    "pays a credit twice": ("repeats", "a repeated credit"),
    "rolls back twice": ("repeats", "a repeated rollback"),
    "refuses a repeated credit": ("repeats", "a repeated credit, it answered 409"),
    "looks before it locks": ("races", "8 copies of"),
    "loses an update": ("races", "After 8"),
    "credits after a rollback": ("closing", "a credit that follows a rollback"),
    "rolls back after a credit": ("closing", "a rollback that follows a credit,"),
    "refuses an early rollback": ("late debit", "answered 404"),
    "pays an early rollback": ("late debit", "moved by +10"),
    "forgets an early rollback": ("late debit", "a debit that follows its rollback"),
    "allows an overdraft": ("no funds", "moved by -100001"),
    "answers 400 for no funds": ("no funds", "answered 400"),
    "gives back what it refused": ("no funds", "the rollback of a refused debit"),
    "signs the body as it writes it": ("text", "answered 401"),
    "checks no signature": ("signature", "/debit with no signature"),
    "takes a call without a signature": ("signature", "no headers"),
    "checks no credit's signature": ("signature", "/credit"),
    "checks no timestamp": ("timestamp", "an hour old"),
    "reads only the first signature": ("rotation", "answered 401"),
}


async def results_for(wallet):
    results = []
    async with wallet.serving() as url:
        await examine(url, [KEY], ACCOUNT, results.append)
    return {each.check: each for each in results}


async def check_wallet(url, folder, secret=SECRET):
    (folder / "secret.txt").write_text(secret)
    flags = ["--wallet-secret-file", "secret.txt", "--player", "tester", "--currency", "EUR"]
    done = await asyncio.to_thread(
        blackjack, "check-wallet", "--wallet-url", url, *flags, cwd=folder
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("fault", FAULTS)
async def test_each_fault_is_named_with_its_cure(fault):
    name, words = FAULTS[fault]
    result = (await results_for(Faulty(fault)))[name]
    assert result.status == ("warning" if name == "rotation" else "failed")
    assert words in result.detail and result.mend


def test_every_check_has_a_fault_that_it_finds():
    assert {name for name, _ in FAULTS.values()} == {check.name for check in CHECKS}


@pytest.mark.parametrize("oddity", [None, "is busy in a race"])
async def test_a_right_wallet_passes_with_the_least_balance_and_keeps_it(oddity):
    wallet = Faulty(oddity)
    wallet.add(BALANCE_MIN - START)
    assert {each.status for each in (await results_for(wallet)).values()} == {"ok"}
    assert (wallet.balance, wallet.open_debits) == (BALANCE_MIN, set())


async def test_the_example_wallet_passes(tmp_path):
    with closing(seamless.Books(tmp_path / "books.db")) as books:
        async with seamless.serving(books, [KEY]) as url:
            status, said, _ = await check_wallet(url, tmp_path)
        assert (status, [line[:2] for line in said.splitlines()]) == (0, ["ok"] * len(CHECKS))
        assert books.balance(ACCOUNT) == seamless.OPENING_BALANCE


async def test_a_wrong_wallet_exits_1_and_its_other_checks_are_still_made(tmp_path):
    async with Faulty("forgets an early rollback").serving() as url:
        status, said, _ = await check_wallet(url, tmp_path)
    (failed,) = [line for line in said.splitlines() if not line.startswith("ok")]
    assert status == 1 and failed.startswith("failed   late debit")


async def test_a_wallet_that_is_not_there_exits_2(tmp_path, nobody):
    status, said, error = await check_wallet(f"http://user:hunter2@{nobody}", tmp_path)
    assert (status, [line[:7] for line in said.splitlines()]) == (2, ["skipped"] * len(CHECKS))
    assert f"can't be reached at {nobody}: Connection refused" in error
    assert "ssl" not in error and "hunter2" not in said + error


async def test_a_wallet_without_tls_at_an_https_url_is_said_to_fail_in_tls():
    async with Faulty().serving() as url:
        with pytest.raises(CannotRun, match=r"can't be reached at .*SSL"):
            await examine(url.replace("http:", "https:"), [KEY], ACCOUNT, lambda _: None)


async def test_what_keeps_a_check_from_being_made_is_no_fault():
    empty, blocked, away = Faulty(), Faulty(), Faulty("goes away")
    empty.add(BALANCE_MIN - 1 - START)
    blocked.blocked.add("tester")
    for wallet, cause in ((empty, "at least 80"), (blocked, "blocked"), (away, "503")):
        with pytest.raises(CannotRun, match=cause):
            await results_for(wallet)
    assert (away.balance, away.open_debits) == (START, set())
    async with Faulty().serving() as url:
        with pytest.raises(CannotRun, match=r"this secret.*decoded from base64"):
            await examine(url, [bytes(32)], ACCOUNT, lambda _: None)
        with pytest.raises(CannotRun, match="Is --wallet-url right"):
            await examine(f"{url}/v2", [KEY], ACCOUNT, lambda _: None)
