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
CURSOR_CHARS_MAX = 2200  # Two of the longest ids, with every character escaped, in base64.

TimeKey = tuple[int, str, int] | tuple[int, str, int, str]

TABLE_KEY: TypeAdapter[str] = TypeAdapter(Name)
# A time, a table, and a round or a seq. A list of bets adds the player.
TIME_KEY: TypeAdapter[TimeKey] = TypeAdapter(
    tuple[Whole, Name, Whole] | tuple[Whole, Name, Whole, Name]
)

_Key = TypeVar("_Key")
_PREFIX = re.compile(r"(/[\w~%-][\w~%.-]*)*", re.ASCII)  # A prefix of //host would leave this site.


def key_in(cursor: str, shape: TypeAdapter[_Key]) -> _Key:
    try:
        return shape.validate_json(urlsafe_b64decode(cursor + "=="), strict=True)
    except ValueError:
        raise bad_parameter(
            "cursor", "it must be a `next_cursor` that this same list gave"
        ) from None


def cursor_of(key: object) -> str:
    return urlsafe_b64encode(orjson.dumps(key)).decode().rstrip("=")


def next_page(request: Request, last_key: object) -> dict[str, str | None]:
    """The fields that lead on from a page. Without a key, the page is the last."""
    if last_key is None:
        return {"next": None, "next_cursor": None}
    cursor = cursor_of(last_key)
    query = urlencode({**request.query_params, "cursor": cursor})
    return {"next": f"{prefix_of(request)}{request.scope['path']}?{query}", "next_cursor": cursor}


def prefix_of(request: Request) -> str:
    """The path prefix that a proxy says it has removed, or an empty string."""
    prefix = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise bad_parameter("X-Forwarded-Prefix", "it must be a path, such as /blackjack")
    return prefix
