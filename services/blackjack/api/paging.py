"""Paging by cursor. A cursor holds the key of a page's last row, so new rows shift no page."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TypeVar
from urllib.parse import urlencode

import orjson
from pydantic import TypeAdapter
from starlette.requests import Request

from blackjack.api.answers import bad_parameter
from blackjack_contracts.fields import Name, Whole

PAGE_ROWS = 50
PAGE_ROWS_MAX = 500  # Such a page of the lobby is about 500 KB.
CURSOR_CHARS_MAX = 1200  # The longest id, with every character escaped, in base64.

TABLE_KEY: TypeAdapter[str] = TypeAdapter(Name)
ROUND_KEY: TypeAdapter[tuple[int, str, int]] = TypeAdapter(tuple[Whole, Name, Whole])

_Key = TypeVar("_Key")
_PREFIX = re.compile(r"(/[\w~%-][\w~%.-]*)*", re.ASCII)  # A prefix of //host would leave this site.


def key_in(cursor: str, shape: TypeAdapter[_Key]) -> _Key:
    try:
        return shape.validate_json(urlsafe_b64decode(cursor + "=="), strict=True)
    except ValueError:
        raise bad_parameter("cursor", "it is not from this list's `next`") from None


def next_page(request: Request, last_key: object) -> dict[str, str | None]:
    """The fields that lead on from a page. Without a key, the page is the last."""
    if last_key is None:
        return {"next": None, "next_cursor": None}
    cursor = urlsafe_b64encode(orjson.dumps(last_key)).decode().rstrip("=")
    query = urlencode({**request.query_params, "cursor": cursor})
    return {"next": f"{prefix_of(request)}{request.scope['path']}?{query}", "next_cursor": cursor}


def prefix_of(request: Request) -> str:
    """The path prefix that a proxy says it has removed, or an empty string."""
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise bad_parameter("X-Forwarded-Prefix", "it must be a path, such as /blackjack")
    return prefix
