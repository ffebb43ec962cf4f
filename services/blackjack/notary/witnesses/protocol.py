"""One request for a cosignature, by C2SP's tlog-witness. No answer is trusted until verified."""

import asyncio
import re
from http import HTTPStatus
from typing import Literal

import aiohttp

from blackjack.common.errors import CannotRun
from blackjack.common.storage import failing_as
from blackjack.notary.signed_log.reader import SignedLog
from blackjack_contracts.receipts.cosignatures import NotCosigned, WitnessKey, is_by
from blackjack_contracts.receipts.notes import Note
from blackjack_contracts.receipts.text import NotProven, to_base64

ANSWER_SECONDS = 3  # For each request. It is also the longest that a checkpoint is held back.
ANSWER_BYTES_MAX = 65_536  # A cosignature is under 300 bytes, but a witness may have other keys.
REQUESTS_MAX = 3  # One may meet a closed connection, and one may only learn the witness's size.

Reason = Literal["unreachable", "refused", "bad_answer", "inconsistent", "no_proof"]

_SIZE = re.compile(rb"(0|[1-9][0-9]{0,18})\n?")
_SIGNATURE_LINE = re.compile(r"^— (\S+) (\S+)$", re.MULTILINE)
_REFUSALS: dict[int, str] = {
    HTTPStatus.FORBIDDEN: "it does not know this log, or it has another key for it",
    HTTPStatus.NOT_FOUND: "it does not know this log, or --witness is not its URL",
}


class NoCosignature(Exception):
    def __init__(self, reason: Reason, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


class WitnessClient:
    def __init__(self, url: str, key: WitnessKey) -> None:
        self._url, self._key = f"{url}/add-checkpoint", key
        self._size = 0  # Of the last tree that it cosigned. If this is wrong, it tells us.

    async def cosign(self, session: aiohttp.ClientSession, log: SignedLog) -> tuple[str, str]:
        """Return a verified signature line for the log's checkpoint, or raise NoCosignature."""
        try:
            with failing_as("the request failed"):
                try:
                    return await self._exchange(session, log)
                except NoCosignature as error:
                    failure = error
        except CannotRun as error:
            failure = NoCosignature("unreachable", str(error).rstrip("."))
        raise failure

    async def _exchange(self, session: aiohttp.ClientSession, log: SignedLog) -> tuple[str, str]:
        for attempt in range(REQUESTS_MAX):
            old = self._size if self._size <= log.size else 0
            try:
                status, body = await self._post(session, _request(log, old))
            except aiohttp.ServerDisconnectedError:
                if attempt:
                    raise
                continue
            if status == HTTPStatus.OK:
                line, self._size = self._verified_line(body, log.note), log.size
                return line
            if status != HTTPStatus.CONFLICT:
                raise _refusal(status, old)
            self._size = _size_in_conflict(body, old, log.size)
        raise NoCosignature("bad_answer", "it gave another size for the log in each answer")

    async def _post(self, session: aiohttp.ClientSession, request: bytes) -> tuple[int, bytes]:
        body = b""
        async with (
            asyncio.timeout(ANSWER_SECONDS),
            session.post(self._url, data=request, allow_redirects=False) as response,
        ):
            while chunk := await response.content.read(ANSWER_BYTES_MAX):
                if len(body := body + chunk) > ANSWER_BYTES_MAX:
                    cause = f"its answer is longer than {ANSWER_BYTES_MAX:,} bytes"
                    raise NoCosignature("bad_answer", cause)
        return response.status, body

    def _verified_line(self, body: bytes, note: Note) -> tuple[str, str]:
        lines: list[tuple[str, str]] = _SIGNATURE_LINE.findall(body.decode(errors="replace"))
        own = tuple(line for line in lines if is_by(line, self._key.name, self._key.id))
        try:
            self._key.cosignature_on(Note(note.checkpoint, own))
        except NotCosigned:
            cause = "it signed with a key other than its --witness-key"
            cause = cause if lines else "its answer is not a cosignature"
            raise NoCosignature("bad_answer", cause) from None
        except NotProven as error:
            raise NoCosignature("bad_answer", str(error)) from None
        return own[0]


def _request(log: SignedLog, old: int) -> bytes:
    try:
        proof = log.consistency_proof(old)
    except (NotProven, CannotRun) as error:
        cause = f"the log's own folder could not give the proof: {str(error).rstrip('.')}"
        raise NoCosignature("no_proof", cause) from None
    lines = [f"old {old}", *map(to_base64, proof)]
    return "\n".join(lines).encode() + b"\n\n" + bytes(log.note)


def _size_in_conflict(body: bytes, old: int, size: int) -> int:
    """A 409 gives the size that the witness last cosigned, from which it needs a proof."""
    if not _SIZE.fullmatch(body):
        raise NoCosignature("bad_answer", "it answered HTTP status 409 without a size")
    if (known := int(body)) > size:
        cause = f"it has cosigned {known:,} entries of this log, which now has only {size:,}"
        raise NoCosignature("inconsistent", cause)
    if known == old == size:  # The sizes agree, so the roots do not.
        raise _another_history(old)
    return known


def _refusal(status: int, old: int) -> NoCosignature:
    if status == HTTPStatus.UNPROCESSABLE_ENTITY:
        return _another_history(old)
    if status in _REFUSALS:
        return NoCosignature("refused", f"{_REFUSALS[status]} (HTTP status {status})")
    reason: Reason = "unreachable" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else "refused"
    return NoCosignature(reason, f"it answered with HTTP status {status}")


def _another_history(size: int) -> NoCosignature:
    cause = f"it has cosigned another history of this log's first {size:,} entries"
    return NoCosignature("inconsistent", cause)
