"""Paging by cursor: the key of a page's last row, so that new rows move nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TypeVar
from urllib.parse import urlencode

import orjson
from pydantic import TypeAdapter
from starlette.requests import Request

from blackjack_api.problems import bad_parameter
from blackjack_contracts.fields import Name, Whole

PAGE_ROWS = 50
PAGE_ROWS_MAX = 500  # Such a page of the lobby is about 500 KB.
CURSOR_CHARS_MAX = 1200  # The longest id, with every character escaped, in base64.

TABLE_KEY: TypeAdapter[str] = TypeAdapter(Name)
ROUND_KEY: TypeAdapter[tuple[int, str, int]] = TypeAdapter(tuple[Whole, Name, Whole])

_Key = TypeVar("_Key")


def key_in(cursor: str, shape: TypeAdapter[_Key]) -> _Key:
    try:
        return shape.validate_json(urlsafe_b64decode(cursor + "=="), strict=True)
    except ValueError:
        raise bad_parameter("cursor", "it is not from this list's `next`") from None


def next_path(request: Request, last_key: object) -> str:
    cursor = urlsafe_b64encode(orjson.dumps(last_key)).decode().rstrip("=")
    return f"{request.scope['path']}?{urlencode({**request.query_params, 'cursor': cursor})}"
