"""A casino's wallet for the tests, over HTTP. It shares no code with the gateway."""

import asyncio
import base64
import hashlib
import hmac
import json
from collections import defaultdict

from aiohttp import web

from blackjack.playground.local_kafka.broker import LOOPBACK

KEY = bytes(range(100, 132))
SECRET = "whsec_" + base64.b64encode(KEY).decode()
START = 100_000


class Books:
    """Each account begins with START. `calls` has every call that came, repeats too."""

    def __init__(self):
        self.balances = defaultdict(lambda: START)  # By player and currency.
        self.blocked, self.calls = set(), []
        self.debits, self.closes = {}, {}  # By the debit's transaction.

    def apply(self, name, call):
        """Do what a right wallet does, and return the status."""
        account = call["player"], call["currency"]
        if name == "debit" and call["transaction"] not in self.debits:
            if call["transaction"] in self.closes or call["player"] in self.blocked:
                return 403
            if self.balances[account] < call["amount"]:
                return 402
            self.debits[call["transaction"]] = call
            self.balances[account] -= call["amount"]
        elif name in ("credit", "rollback") and call["debit"] not in self.closes:
            self.closes[call["debit"]] = call | {"call": name}
            self.balances[account] += call["amount"] if call["debit"] in self.debits else 0
        return 200

    @property
    def open_debits(self):
        return self.debits.keys() - self.closes.keys()

    def named(self, name):
        return [call for each, call in self.calls if each == name]

    def as_csv(self):
        """For `audit reconcile`."""
        paid = {id_: close["amount"] for id_, close in self.closes.items()}
        rows = [
            f"{id_},{debit['currency']},{debit['amount']},{paid.get(id_, 0)}"
            for id_, debit in self.debits.items()
        ]
        return "\n".join(["id,currency,debit_minor,credit_minor", *rows, ""])


class WalletServer(Books):
    """A test may set `fault`: an async function of a call's name and body. Unless it returns None,
    that is the answer, and the books do not see the call.
    """

    fault = None

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/wallet/{name}", self._answer)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, 0).start()
        self.url = f"http://{LOOPBACK}:{self._runner.addresses[0][1]}/wallet"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def all_closed(self, seconds=60):
        await until(lambda: not self.open_debits, seconds)

    async def _answer(self, request):
        body, headers = await request.read(), request.headers
        content = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.new(KEY, content, hashlib.sha256).digest()).decode()
        if f"v1,{signature}" not in headers["webhook-signature"].split():
            return web.Response(status=401)
        name, call = request.match_info["name"], json.loads(body)
        self.calls.append((name, call))
        if self.fault and (answer := await self.fault(name, call)) is not None:
            return answer
        status = self.apply(name, call)
        balance = self.balances[call["player"], call["currency"]]
        return web.json_response({"balance": balance}, status=status)


async def until(condition, seconds=60):
    """The condition may be async."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if asyncio.iscoroutine(result) else result:
                return result
            await asyncio.sleep(0.02)
