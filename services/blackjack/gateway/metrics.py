"""The gateway's own metrics. It also has those of the query service and of every follower."""

import math
import time
from typing import Any

from prometheus_client import Counter, Gauge, Histogram

from blackjack.common.logs import Kind, log
from blackjack.gateway.calls import Call, Debit
from blackjack.gateway.wallet import Reply, Wallet

_FEW_LINES = 3


class Metrics:
    def __init__(self) -> None:
        ours: dict[str, Any] = {"namespace": "blackjack", "subsystem": "gateway", "registry": None}
        self.wallet_calls = Counter(
            "wallet_calls",
            "Calls to the wallet. The result is done, refused (a debit's 402 or 403) or failed.",
            ["call", "result"],
            **ours,
        )
        self.wallet_seconds = Histogram(
            "wallet_seconds", "How long a call to the wallet took.", ["call"], **ours
        )
        self.open_debits = Gauge(
            "open_debits",
            "Open debits in the whole ledger. The state is debiting, held, or closing, which "
            "waits for the wallet to take a credit or a rollback. It is NaN while the ledger "
            "can't be read.",
            ["state"],
            **ours,
        )
        self.oldest_seconds = Gauge(
            "oldest_debit_seconds",
            "How long the oldest open debit has been in its state, or 0 if there is none.",
            ["state"],
            **ours,
        )
        self.withdrawals = Counter(
            "withdrawals", "Withdrawals sent because a table did not answer in time.", **ours
        )
        self.taking_bets = Gauge(
            "taking_bets",
            "1 while the gateway can send to Kafka, and its ledger has the latest events. A pause"
            " leaves it at 1.",
            **ours,
        )
        self.ledger_up = Gauge("ledger_up", "1 while the gateway's ledger takes writes.", **ours)
        self.pauses = Gauge("pauses", "The operator's pauses that are in force.", **ours)
        self.collectors = tuple(vars(self).values())
        for call in ("balance", "debit", "credit", "rollback"):  # An alert needs the first failure.
            for result in ("done", "failed"):
                self.wallet_calls.labels(call, result)
        self.show_open_money(None, 0)

    def show_open_money(self, by_state: dict[str, tuple[int, int]] | None, now: int) -> None:
        for state in ("debiting", "held", "closing"):
            unknown = math.nan, math.nan
            count, since = unknown if by_state is None else by_state.get(state, (0, now))
            self.open_debits.labels(state).set(count)
            self.oldest_seconds.labels(state).set((now - since) / 1000)


class WatchedWallet:
    """A wallet whose calls are counted and timed, and whose failures are logged."""

    def __init__(self, wallet: Wallet, metrics: Metrics) -> None:
        self._wallet, self._metrics = wallet, metrics

    async def call(self, call: Call) -> Reply:
        began = time.perf_counter()
        reply = await self._wallet.call(call)
        self._metrics.wallet_seconds.labels(call.path).observe(time.perf_counter() - began)
        is_refused = isinstance(call, Debit) and reply.status in (402, 403)
        result = "done" if reply.is_done else "refused" if is_refused else "failed"
        self._metrics.wallet_calls.labels(call.path, result).inc()
        if result == "failed":
            about = call.model_dump(include={"player", "transaction"})
            kind = Kind(_FEW_LINES, call.path)
            log.warning(
                "wallet_failed", call=call.path, **about, detail=reply.trouble, rate_limit=kind
            )
        return reply
