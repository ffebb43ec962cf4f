"""What a table and its seats need of their client."""

import inspect
import logging
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from blackjack_contracts.client.answers import Answer
from blackjack_contracts.commands import Command

log = logging.getLogger("blackjack_contracts.client")

_Result = TypeVar("_Result")


class Sender(NamedTuple):
    send: Callable[[Command], Awaitable[Answer]]
    check: Callable[[], None]  # Raises if the client has stopped.
    spawn: Callable[[Coroutine[Any, Any, None]], None]
    tables: dict[str, Any]  # Those that it has joined, by id.


def new_id() -> str:
    return str(uuid.uuid4())


async def called(result: _Result | Awaitable[_Result]) -> _Result:
    """What a caller's hook gave, be it plain or async."""
    return await result if inspect.isawaitable(result) else result
