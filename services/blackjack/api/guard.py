"""What every request passes: the check of its token or host, the common headers, and the counts."""

import re
import time
from collections import Counter

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blackjack.api.metrics import Metrics
from blackjack.api.problems import Refused, bad_parameter
from blackjack.api.tokens import Tokens
from blackjack.common.http_server import HEADERS, is_loopback
from blackjack.common.logs import Kind, log
from blackjack_contracts.limits import NAME_CHARS_MAX

_FEW = Kind(lines_max=3)
_HOST = re.compile(r"(?:\[([^]]+)\]|([^:]+))(?::\d*)?")


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens | None, metrics: Metrics) -> None:
        self._app, self._tokens, self._metrics = app, tokens, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()

        async def send_noted(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                route = getattr(scope.get("route"), "path_format", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.request_seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        refusal = self._refusal(scope)
        await (refusal.response() if refusal else self._app)(scope, receive, send_noted)

    def _refusal(self, scope: Scope) -> Refused | None:
        headers = Headers(scope=scope)
        # Any web page could else read it, by pointing a name of its own at this machine.
        if not (self._tokens or _names_loopback(headers.get("host", ""))):
            return Refused(
                421, "Without --token-file, Host must be localhost or a loopback address."
            )
        if not scope["path"].startswith("/v1"):
            return None
        given = headers.get("authorization", "")
        if self._tokens and not self._tokens.allow(given.encode("latin-1")):
            client = scope.get("client") or [None]
            log.warning("token_refused", client=client[0], rate_limit=_FEW)
            return Refused(401, "Send a token of this service, as: Authorization: Bearer TOKEN")
        # Else a browser could add its own `player` to the one that a gateway sets.
        names = Counter(name for name, _ in QueryParams(scope["query_string"]).multi_items())
        twice = [name[:NAME_CHARS_MAX] for name, count in names.items() if count > 1]
        return bad_parameter(twice[0], "it is given twice") if twice else None


def _names_loopback(host: str) -> bool:
    found = _HOST.fullmatch(host)
    return found is not None and is_loopback(found[1] or found[2])
