"""Who may open the office. A login is a signed cookie, so every replica accepts it.

The cookie is signed with a key that follows from the token. It does not reveal the token, and it
stops working when the token leaves the file.
"""

import hmac
import time
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import Response

from blackjack.api.answers import Refused
from blackjack.api.guard import Tokens
from blackjack.api.request_body import read_body

COOKIE = "blackjack_office"
LOGIN_SECONDS = 8 * 3600  # One shift.


def staff_of(request: Request, tokens: Tokens) -> str | None:
    """The fingerprint of the request's token, if it has a valid cookie or the token itself."""
    fingerprint, _, rest = request.cookies.get(COOKIE, "").partition(".")
    expiry, _, signature = rest.partition(".")
    due = tokens.signature(fingerprint, expiry)
    if due and hmac.compare_digest(due.encode(), signature.encode()) and time.time() < int(expiry):
        return fingerprint
    return tokens.bearer_in(request.headers.get("authorization", "").encode("latin-1"))


def log_in(request: Request, response: Response, tokens: Tokens, fingerprint: str) -> None:
    expiry = str(int(time.time()) + LOGIN_SECONDS)
    value = f"{fingerprint}.{expiry}.{tokens.signature(fingerprint, expiry)}"
    _set_cookie(request, response, value, LOGIN_SECONDS)


def log_out(request: Request, response: Response) -> None:
    _set_cookie(request, response, "", 0)


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    """With no Path, a browser keeps the cookie to the form's own folder, under any prefix."""
    said = (request.headers.get(name, "") for name in ("origin", "x-forwarded-proto"))
    is_tls = any(each.startswith("https") for each in said)
    response.set_cookie(
        COOKIE, value, seconds, path=None, secure=is_tls, httponly=True, samesite="strict"
    )


async def form_of(request: Request, bytes_max: int) -> dict[str, str]:
    """The fields of a form that was posted from one of the office's own pages."""
    if not _is_same_origin(request):
        raise Refused(
            403,
            "The form came from another site. If it did not, have the proxy set X-Forwarded-Host.",
        )
    body = await read_body(request, bytes_max)
    try:
        return dict(parse_qsl(body.decode(errors="replace"), max_num_fields=8))
    except ValueError:
        raise Refused(400, "The form has more fields than any of the office's.") from None


def _is_same_origin(request: Request) -> bool:
    """Without TLS a browser sends only Origin. Other programs may send neither header."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    if origin := headers.get("origin"):
        return origin.partition("://")[2] == headers.get("x-forwarded-host", headers.get("host"))
    return True
