"""The gateway's line to the tables: it sends commands, and reads the dead letters.

It reads the letters from the present on, and keeps no position in them. No money rests on an old
letter, since an unanswered command is sent again or withdrawn, and so gets a new one.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from blackjack.common.logs import Kind, log
from blackjack_contracts.client import ClientError
from blackjack_contracts.client.transport import Transport
from blackjack_contracts.commands import Command
from blackjack_contracts.events import DeadLetter
from blackjack_contracts.money import Gap

SEND_SECONDS_MAX = 2
RETRY_SECONDS = 1
_FEW_LINES = Kind(lines_max=3)


class Sender:
    def __init__(self, new_transport: Callable[[], Transport]) -> None:
        self._new_transport = new_transport
        self._transport: Transport | None = None
        self._refused = asyncio.Event()

    @property
    def is_connected(self) -> bool:
        return self._transport is not None

    async def send(self, command: Command) -> None:
        """Try once. Only the table's answer shows whether the command has arrived."""
        if self._transport is None:
            return
        try:
            async with asyncio.timeout(SEND_SECONDS_MAX):
                await self._transport.send(command, None)
        except TimeoutError:
            _log_failure(f"Kafka took no command for {SEND_SECONDS_MAX} seconds.")
        except ClientError as error:
            _log_failure(str(error))
            self._refused.set()

    async def run(self, take: Callable[[list[DeadLetter]], Awaitable[None]]) -> None:
        """Stay connected, and give `take` the dead letters, until cancelled."""
        while True:
            transport = self._new_transport()
            self._refused.clear()
            try:
                await transport.open(None, reads_all=True)
                self._transport = transport
                while not self._refused.is_set():
                    received = await transport.receive()
                    if letters := _letters_in([r.value for r in received if not r.is_event]):
                        await take(letters)
            except (ClientError, Gap) as error:
                _log_failure(str(error))
            finally:
                self._transport = None
                await transport.close()
            await asyncio.sleep(RETRY_SECONDS)


def _letters_in(values: list[bytes]) -> list[DeadLetter]:
    letters = []
    for value in values:
        with suppress(ValueError):
            letters.append(DeadLetter.model_validate_json(value))
    return [letter for letter in letters if letter.v == 1]


def _log_failure(detail: str) -> None:
    log.warning("sending_failed", detail=detail, rate_limit=_FEW_LINES)
