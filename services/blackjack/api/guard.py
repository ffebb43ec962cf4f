"""What every request passes: the check of its token or host, the common headers, the metrics."""

import hmac
import re
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blackjack.api.answers import Refused, bad_parameter
from blackjack.api.metrics import Metrics
from blackjack.common.errors import CannotRun
from blackjack.common.http_server import HEADERS, is_loopback
from blackjack.common.logs import Kind, log
from blackjack.common.text import read_small_file
from blackjack_contracts.limits import NAME_CHARS_MAX

FINGERPRINT_CHARS = 12

_TOKEN = re.compile(r"[!-~]+")  # The characters that a header carries unchanged.
_FEW_LINES = Kind(lines_max=3)
_HOST = re.compile(r"(?:\[([^]]+)\]|([^:]+))(?::\d*)?")


class Tokens:
    """The token file's tokens. Hashes are compared, so timing shows not even a token's length."""

    def __init__(self, path: Path) -> None:
        self._hashes: list[bytes] = []
        self._signing_keys: dict[str, bytes] = {}  # By fingerprint.
        for number, line in enumerate(read_small_file(path, "token file").split("\n"), 1):
            if not (token := line.strip()) or token.startswith("#"):
                continue
            if not _TOKEN.fullmatch(token):
                raise CannotRun(
                    f"Line {number} of the token file {path} is not a token: "
                    "it may hold only ASCII letters, digits and punctuation, and no space."
                )
            self._hashes.append(digest := sha256(token.encode()).digest())
            key = hmac.digest(token.encode(), b"blackjack office v1", "sha256")
            self._signing_keys[digest.hex()[:FINGERPRINT_CHARS]] = key
        if not self._hashes:
            raise CannotRun(f"The token file {path} is empty. Put one token on each line.")

    def allow(self, authorization: bytes) -> bool:
        return self.bearer_in(authorization) is not None

    def bearer_in(self, authorization: bytes) -> str | None:
        """The fingerprint of the header's token, if that is one of the file's."""
        scheme, _, token = authorization.partition(b" ")
        return self.fingerprint_of(token.strip()) if scheme.lower() == b"bearer" else None

    def fingerprint_of(self, token: bytes) -> str | None:
        """The start of the token's SHA-256, by which the log names it. None if it is unknown."""
        given = sha256(token).digest()
        matches = [hmac.compare_digest(given, each) for each in self._hashes]
        return given.hex()[:FINGERPRINT_CHARS] if any(matches) else None

    def signature(self, fingerprint: str, text: str) -> str | None:
        """What only a holder of that token can make of the text. None if the token is unknown."""
        key = self._signing_keys.get(fingerprint)
        return hmac.digest(key, text.encode(), "sha256").hex() if key else None


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens | None, metrics: Metrics) -> None:
        self._app, self._tokens, self._metrics = app, tokens, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                route = getattr(scope.get("route"), "path_format", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.request_seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        refusal = self._refusal(scope)
        await (refusal.response() if refusal else self._app)(scope, receive, send_and_count)

    def _refusal(self, scope: Scope) -> Refused | None:
        headers = Headers(scope=scope)
        # By DNS rebinding, any web page could otherwise read a service that has no tokens.
        if not (self._tokens or _names_loopback(headers.get("host", ""))):
            return Refused(
                421, "Without --token-file, Host must be localhost or a loopback address."
            )
        if not scope["path"].startswith("/v1"):
            return None
        given = headers.get("authorization", "")
        if self._tokens and not self._tokens.allow(given.encode("latin-1")):
            log_refused_token(scope)
            return Refused(401, "Send a token of this service, as: Authorization: Bearer TOKEN")
        # If repeats were allowed, a browser could add its own `player` to a gateway's.
        names = Counter(name for name, _ in QueryParams(scope["query_string"]).multi_items())
        twice = [name[:NAME_CHARS_MAX] for name, count in names.items() if count > 1]
        return bad_parameter(twice[0], "it is given twice") if twice else None


def log_refused_token(scope: Scope) -> None:
    client = scope.get("client") or [None]
    log.warning("token_refused", client=client[0], rate_limit=_FEW_LINES)


def _names_loopback(host: str) -> bool:
    found = _HOST.fullmatch(host)
    return found is not None and is_loopback(found[1] or found[2])
