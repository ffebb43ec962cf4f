"""The commands that wait for their answers."""

import asyncio
from dataclasses import dataclass

import orjson

from blackjack_contracts.client.answers import Answer, DeadLettered, answer_from
from blackjack_contracts.commands import Command
from blackjack_contracts.events import DeadLetter, Event
from blackjack_contracts.topics import lane_of

TIMED_OUT_MAX = 10_000  # Commands whose late answer is kept for a retry: a few megabytes.
_QUOTED_CHARS = 256  # A dead letter's first_bytes hold at least so many whole characters.


@dataclass(slots=True)
class Slip:
    """One command, for as long as anyone may ask what came of it."""

    command: Command
    answer: asyncio.Future[Answer | None]  # None if the client stopped first.


class Waiting:
    def __init__(self) -> None:
        self._slips: dict[tuple[str, str], Slip] = {}
        self._timed_out: dict[tuple[str, str], None] = {}  # Oldest first.

    def expect(self, command: Command) -> Slip:
        key = (command.table, command.id)
        if key not in self._slips:
            self._slips[key] = Slip(command, asyncio.get_running_loop().create_future())
        if self._slips[key].command != command:
            raise ValueError(f"The id {command.id!r} is in use. A retry is the same command.")
        self._timed_out.pop(key, None)
        return self._slips[key]

    def forget(self, slip: Slip) -> None:
        key = (slip.command.table, slip.command.id)
        if self._slips.get(key) is slip:
            del self._slips[key]
            self._timed_out.pop(key, None)

    def keep_for_a_retry(self, slip: Slip) -> None:
        """Once its round is over a retry is only stale, so the first answer is worth keeping."""
        key = (slip.command.table, slip.command.id)
        if self._slips.get(key) is slip:
            self._timed_out[key] = None
        if len(self._timed_out) > TIMED_OUT_MAX:
            self.forget(self._slips[next(iter(self._timed_out))])

    def hear_events(self, events: list[Event]) -> None:
        first = events[0]
        slip = self._unanswered(first.table, first.cause)
        if slip and first.command == orjson.loads(slip.command.to_json()):
            slip.answer.set_result(answer_from(slip.command, events))

    def hear_dead_letter(self, letter: DeadLetter) -> None:
        slip = self._unanswered(letter.table or "", letter.id or "")
        if slip and _is_of(letter, slip.command):
            slip.answer.set_result(DeadLettered(slip.command, letter.reason, letter.detail))

    def give_up(self) -> None:
        for slip in self._slips.values():
            if not slip.answer.done():
                slip.answer.set_result(None)

    def _unanswered(self, table: str, id_: str) -> Slip | None:
        slip = self._slips.get((table, id_))
        return slip if slip and not slip.answer.done() else None


def _is_of(letter: DeadLetter, command: Command) -> bool:
    """The fate of a stray or mangled copy is no answer to the command that we sent."""
    on_its_topic = letter.topic is None or letter.topic.endswith("." + lane_of(command))
    sent = command.to_json().decode()
    return on_its_topic and letter.first_bytes[:_QUOTED_CHARS] == sent[:_QUOTED_CHARS]
