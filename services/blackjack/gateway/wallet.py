"""Calling the casino's wallet over HTTP, with each body signed as Standard Webhooks specifies."""

import asyncio
import hmac
import os
import secrets
import socket
import ssl
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import aiohttp
from pydantic import ValidationError

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.gateway.calls import Call, Funds, Transfer

CALL_SECONDS_MAX = 5  # A player is waiting for the debit.
BALANCE_SECONDS_MAX = 2  # A player in mid-round needs the screen more than the balance.
ANSWER_BYTES_MAX = 65_536
SECRET_BYTES_MIN = 16
_IDLE_SECONDS_MAX = 1  # A server that closes an idle connection first would fail the next debit.

Signer = Callable[[str, bytes], dict[str, str]]  # From a call's id and body to its headers.


class Reply(NamedTuple):
    status: int | None  # None if no answer came.
    balance: int | None = None  # Only a 200 in the right form has one.
    trouble: str | None = None  # In words, if there is no balance.

    @property
    def is_done(self) -> bool:
        """A 200 without a balance may be any web server's, so it does not count."""
        return self.balance is not None


class Wallet(Protocol):
    async def call(self, call: Call) -> Reply:
        """Try once, within the call's time limit. No failure is raised."""


class HttpWallet:
    """Use it with `async with`. Its callers bound how many calls are under way."""

    def __init__(self, url: str, keys: Sequence[bytes]) -> None:
        self._url, self._keys = url.rstrip("/"), keys

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS_MAX),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "Content-Type": "application/json",
                "User-Agent": f"blackjack/{version('blackjack')}",
            },
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def call(self, call: Call, sign: Signer | None = None) -> Reply:
        """With `sign`, `check-wallet` makes the calls that a wallet must refuse."""
        body = call.model_dump_json().encode()
        id_ = call.transaction if isinstance(call, Transfer) else secrets.token_hex(16)
        url = f"{self._url}/{call.path}"
        headers = sign(id_, body) if sign else signed(id_, int(time.time()), body, self._keys)
        seconds = CALL_SECONDS_MAX if isinstance(call, Transfer) else BALANCE_SECONDS_MAX
        try:
            async with (
                asyncio.timeout(seconds),
                self._http.post(url, data=body, headers=headers, allow_redirects=False) as answer,
            ):
                if answer.status != 200:
                    return Reply(answer.status, trouble=f"it answered {answer.status}")
                return await _funds_in(answer)
        except TimeoutError:
            return Reply(None, trouble=f"it gave no answer in {seconds} seconds")
        except aiohttp.ClientConnectorError as error:
            return Reply(None, trouble=_why_unreachable(error))
        except (aiohttp.ClientError, OSError) as error:  # Its text may quote a password.
            return Reply(None, trouble=f"the call broke off: {type(error).__name__}")


def _why_unreachable(error: aiohttp.ClientConnectorError) -> str:
    """aiohttp's own text says "ssl:default" even of plain HTTP, which suggests a fault in TLS."""
    cause = error.os_error
    has_its_own_codes = isinstance(cause, ssl.SSLError | socket.gaierror)
    why = os.strerror(cause.errno) if cause.errno and not has_its_own_codes else cause.strerror
    why = why or str(cause) or type(cause).__name__
    return f"it can't be reached at {error.host}:{error.port}: {why}"


async def _funds_in(answer: aiohttp.ClientResponse) -> Reply:
    try:
        await answer.content.readexactly(ANSWER_BYTES_MAX + 1)
    except asyncio.IncompleteReadError as whole:
        with suppress(ValidationError):
            return Reply(200, Funds.model_validate_json(whole.partial).balance)
    return Reply(200, trouble="its 200 is not a JSON object with a whole number as the balance")


def signed(id_: str, seconds: int, body: bytes, keys: Sequence[bytes]) -> dict[str, str]:
    """The headers of a call. It has a signature by each key, so that a key can be replaced."""
    content = f"{id_}.{seconds}.".encode() + body
    each = [f"v1,{b64encode(hmac.digest(key, content, 'sha256')).decode()}" for key in keys]
    return {
        "webhook-id": id_,
        "webhook-timestamp": str(seconds),
        "webhook-signature": " ".join(each),
    }


def read_secrets(path: Path) -> list[bytes]:
    """The keys of a file with one secret on each line. No error quotes the file."""
    keys, cure = [], 'Make one with: echo "whsec_$(openssl rand -base64 32)"'
    for number, line in enumerate(read_small_file(path, "secret file").split("\n"), 1):
        if (secret := line.strip()) and not secret.startswith("#"):
            keys.append(_key_of(secret))
            if len(keys[-1]) < SECRET_BYTES_MIN:
                raise CannotRun(
                    f"Line {number} of the secret file {path} must be whsec_ and then at least "
                    f"{SECRET_BYTES_MIN} bytes in base64, with nothing else. {cure}"
                )
    if not keys:
        raise CannotRun(f"The secret file {path} has no secret. {cure}")
    return keys


def _key_of(secret: str) -> bytes:
    """It is empty unless the secret has the right form."""
    prefix, _, text = secret.partition("_")
    try:
        return b64decode(text + "=" * (-len(text) % 4), validate=True) if prefix == "whsec" else b""
    except ValueError:
        return b""
