"""The commands that wait for their answers."""

import asyncio
from dataclasses import dataclass

import orjson

from blackjack_contracts.client.answers import Answer, ClientError, DeadLettered, answer_from
from blackjack_contracts.commands import Command
from blackjack_contracts.events import DeadLetter, Event
from blackjack_contracts.topics import lane_of

TIMED_OUT_MAX = 10_000  # Commands whose late answer is kept for a retry: a few megabytes.
_QUOTED_CHARS = 256  # A dead letter's first_bytes hold at least so many whole characters.


@dataclass(slots=True)
class PendingCommand:
    """One command, for as long as anyone may ask what came of it."""

    command: Command
    answer: asyncio.Future[Answer | None]  # None if the client stopped first.


class Waiting:
    def __init__(self) -> None:
        self._pending: dict[tuple[str, str], PendingCommand] = {}
        self._timed_out: dict[tuple[str, str], None] = {}  # Oldest first.

    def expect(self, command: Command) -> PendingCommand:
        key = (command.table, command.id)
        if key not in self._pending:
            self._pending[key] = PendingCommand(command, asyncio.get_running_loop().create_future())
        if self._pending[key].command != command:
            raise ValueError(
                f"The id {command.id!r} is in use by a different command. Give a new command "
                "a new id, and retry a command unchanged."
            )
        self._timed_out.pop(key, None)
        return self._pending[key]

    def forget(self, pending: PendingCommand) -> None:
        key = (pending.command.table, pending.command.id)
        if self._pending.get(key) is pending:
            del self._pending[key]
            self._timed_out.pop(key, None)

    def keep_for_a_retry(self, pending: PendingCommand) -> None:
        """Keep a late answer for a retry, which would only be stale once its round is over."""
        key = (pending.command.table, pending.command.id)
        if self._pending.get(key) is pending:
            self._timed_out[key] = None
        if len(self._timed_out) > TIMED_OUT_MAX:
            self.forget(self._pending[next(iter(self._timed_out))])

    def answer_with_events(self, events: list[Event]) -> None:
        first = events[0]
        pending = self._unanswered(first.table, first.cause)
        if pending and first.command == orjson.loads(pending.command.to_json()):
            try:
                pending.answer.set_result(answer_from(pending.command, events))
            except ClientError as error:
                pending.answer.set_exception(error)

    def answer_with_dead_letter(self, letter: DeadLetter) -> None:
        pending = self._unanswered(letter.table or "", letter.id or "")
        if pending and _is_of(letter, pending.command):
            pending.answer.set_result(DeadLettered(pending.command, letter.reason, letter.detail))

    def give_up(self) -> None:
        for pending in self._pending.values():
            if not pending.answer.done():
                pending.answer.set_result(None)

    def _unanswered(self, table: str, id_: str) -> PendingCommand | None:
        pending = self._pending.get((table, id_))
        return pending if pending and not pending.answer.done() else None


def _is_of(letter: DeadLetter, command: Command) -> bool:
    """Whether the letter is about our command. One about a stray or mangled copy is no answer."""
    on_its_topic = letter.topic is None or letter.topic.endswith("." + lane_of(command))
    sent = command.to_json().decode()
    return on_its_topic and letter.first_bytes[:_QUOTED_CHARS] == sent[:_QUOTED_CHARS]
