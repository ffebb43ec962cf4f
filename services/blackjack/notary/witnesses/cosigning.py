"""Collecting cosignatures for the latest checkpoint, while the notary goes on reading.

The requests run on a thread of their own. Everything else happens in `poll`, on the caller's.
A new checkpoint is held back until each working witness has answered, for ANSWER_SECONDS at most.
A witness that has failed holds nothing back. It is asked again every RETRY_SECONDS, and a late
cosignature is added to the checkpoint if that is still the latest one.
Before a checkpoint goes out without a witness, the last one that it cosigned is kept for receipts.
"""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import aiohttp
import structlog

from blackjack.common.durable import write_whole
from blackjack.common.storage import shown
from blackjack.notary.signed_log.reader import SignedLog, cosigned_name
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack.notary.witnesses.protocol import (
    ANSWER_SECONDS,
    REQUESTS_MAX,
    NoCosignature,
    WitnessClient,
)
from blackjack_contracts.receipts.cosignatures import is_by
from blackjack_contracts.receipts.notes import Checkpoint, Note
from blackjack_contracts.receipts.text import NotProven

RETRY_SECONDS = 2
REMINDER_SECONDS = 60  # Between log lines about a witness that keeps failing in the same way.

log = structlog.get_logger()


class Witness:
    """How one witness is doing."""

    def __init__(self, address: WitnessAddress) -> None:
        self.key, self.name, self._url = address.key, address.key.name, shown(address.url)
        self.client = WitnessClient(address.url, address.key)
        self.request: futures.Future[tuple[str, str]] | None = None
        self.asked_for: Checkpoint | None = None
        self.failure: NoCosignature | None = None  # Why the last request failed, if it did.
        self.failures: Counter[str] = Counter()  # By reason.
        self.inconsistency: str | None = None  # An outage does not clear it. Only cosigning does.
        self.lacking_since: float | None = None  # When published checkpoints began to lack it.
        self.last_cosigned: Note | None = None  # It is None once it has been written to a file.
        self.retry_at = self._remind_at = 0.0

    def has_cosigned(self) -> None:
        if self.failure:
            log.info("witness_recovered", witness=self.name)
        self.failure = self.inconsistency = None

    def has_failed(self, failure: NoCosignature) -> None:
        now, is_new = time.monotonic(), not self.failure or self.failure.reason != failure.reason
        self.failure, self.retry_at = failure, now + RETRY_SECONDS
        self.failures[failure.reason] += 1
        if failure.reason == "inconsistent":
            self.inconsistency = str(failure)
        if not is_new and now < self._remind_at:
            return
        self._remind_at, name, cause = now + REMINDER_SECONDS, self.name, str(failure)
        if failure.reason == "inconsistent":
            log.error("witness_sees_fork", witness=name, url=self._url, cause=cause)
        else:
            reason = failure.reason
            log.warning("witness_failed", witness=name, url=self._url, reason=reason, cause=cause)


class Cosigning:
    def __init__(self, folder: Path, addresses: Sequence[WitnessAddress]) -> None:
        self.witnesses = [Witness(address) for address in addresses]
        self._folder = folder
        self._note: Note | None = None  # The latest checkpoint, with every cosignature so far.
        self._cosigners: set[Witness] = set()
        self._hold_until = 0.0
        self._requests = _RequestThread() if addresses else None

    def close(self) -> None:
        if self._requests:
            self._requests.close()

    def begin(self, note: Note, *, is_published: bool = False) -> None:
        """Turn to this checkpoint. Its tiles must be durable, since a witness never forgets it."""
        self._note, self._cosigners = note, set()
        self._hold_until = 0 if is_published else time.monotonic() + ANSWER_SECONDS
        for witness in self.witnesses:
            with suppress(NotProven):  # The last run may have published its cosignature.
                witness.key.cosignature_on(note)
                self._cosigners.add(witness)
                witness.last_cosigned = note

    def is_cosigned_by(self, witness: Witness) -> bool:
        return witness in self._cosigners

    def poll(self) -> Note | None:
        """Return the checkpoint as it should be published now, or None while it is held back."""
        if not (note := self._note):
            return None
        now = time.monotonic()
        for witness in self.witnesses:
            if witness.request and witness.request.done():
                note = self._note = self._with_answer(note, witness, witness.request)
            is_due = now >= witness.retry_at if witness.failure else self._is_unasked(witness)
            if is_due and not witness.request:
                self._ask(witness, note)
        if now < self._hold_until and self._awaited():
            return None
        self._hold_until = 0
        for witness in self.witnesses:
            if witness in self._cosigners:
                witness.last_cosigned, witness.lacking_since = note, None
            else:
                self._go_on_without(witness)
        return note

    def wait(self, *, is_last: bool = False) -> Note | None:
        """Block until the checkpoint may be published, and return it.

        Before the notary stops, even a witness that has failed gets one chance at the last one.
        """
        if is_last and self._note:
            for witness in filter(self._is_unasked, self.witnesses):
                self._ask(witness, self._note)
            requests = [each.request for each in self.witnesses if each.request]
            futures.wait(requests, REQUESTS_MAX * ANSWER_SECONDS)
        while not (note := self.poll()) and self._note:
            futures.wait(self._awaited(), self._hold_until - time.monotonic())
        return note

    def _go_on_without(self, witness: Witness) -> None:
        witness.lacking_since = witness.lacking_since or time.time()
        if last := witness.last_cosigned:
            write_whole(self._folder / cosigned_name(witness.key), bytes(last), public=True)
            witness.last_cosigned = None

    def _is_unasked(self, witness: Witness) -> bool:
        return self._note is not None and witness.asked_for != self._note.checkpoint

    def _awaited(self) -> list[futures.Future[tuple[str, str]]]:
        return [each.request for each in self.witnesses if each.request and not each.failure]

    def _ask(self, witness: Witness, note: Note) -> None:
        if witness.request:
            witness.request.cancel()
        if self._requests:
            signed = SignedLog(str(self._folder), note=note)
            witness.request = self._requests.start(witness.client, signed)
            witness.asked_for = note.checkpoint

    def _with_answer(
        self, note: Note, witness: Witness, request: futures.Future[tuple[str, str]]
    ) -> Note:
        witness.request = None
        try:
            line = request.result()
        except NoCosignature as failure:
            witness.has_failed(failure)
            return note
        witness.has_cosigned()
        if witness.asked_for != note.checkpoint or witness in self._cosigners:
            return note  # Of two cosignatures on one checkpoint, the earlier proves more.
        self._cosigners.add(witness)
        kept = [each for each in note.signatures if not is_by(each, witness.name, witness.key.id)]
        return replace(note, signatures=(*kept, line))


class _RequestThread:
    """An event loop and its HTTP connections, which are kept open between checkpoints."""

    def __init__(self) -> None:
        self._started: futures.Future[None] = futures.Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run()], daemon=True)
        self._thread.start()
        self._started.result(ANSWER_SECONDS * 10)

    async def _run(self) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        async with aiohttp.ClientSession(
            trust_env=True,  # As curl does, it heeds the proxy variables.
            auto_decompress=False,
            headers={"Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as self._session:
            self._started.set_result(None)
            await self._closing.wait()

    def start(self, client: WitnessClient, signed: SignedLog) -> futures.Future[tuple[str, str]]:
        return asyncio.run_coroutine_threadsafe(client.cosign(self._session, signed), self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(ANSWER_SECONDS)
