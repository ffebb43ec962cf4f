"""What can come of a command. Each reads as a sentence, and none moves money: the events do."""

from dataclasses import dataclass, field
from typing import Literal

from blackjack_contracts.commands import Command
from blackjack_contracts.events import (
    CommandRejected,
    CommandRepeated,
    CommandStale,
    Event,
    UnknownEvent,
)


@dataclass(frozen=True, slots=True)
class Accepted:
    """The table took the command, and `events` is all that it set off."""

    command: Command
    events: tuple[Event, ...]

    def __str__(self) -> str:
        return f"The table accepted {self.command.type}."


@dataclass(frozen=True, slots=True)
class Rejected:
    """The table refused the command for good. `reason` is a stable code."""

    command: Command
    reason: str
    detail: str

    def __str__(self) -> str:
        return f"The table refused {self.command.type} ({self.reason}). {self.detail}"


@dataclass(frozen=True, slots=True)
class Repeated:
    """The table has already answered this id, at seq `first`.

    `same` is false if the id was used for a different command that time.
    """

    command: Command
    first: int
    same: bool

    def __str__(self) -> str:
        other = "" if self.same else ", for another command"
        return f"The table answered this id before, at seq {self.first}{other}."


@dataclass(frozen=True, slots=True)
class Stale:
    """This copy did nothing. Its round is over, or its sender has had too many refusals in it."""

    command: Command
    reason: str | None = field(default=None, compare=False)  # A service of 0.1.0 gives none.

    def __str__(self) -> str:
        why = {
            "round_over": "is not for the open round",
            "quota": "was ignored, since the table has refused too many commands in this round",
        }
        either = "is not for the open round or window, or the table has refused too many commands"
        return f"The {self.command.type} {why.get(self.reason or '', either)}."


@dataclass(frozen=True, slots=True)
class DeadLettered:
    """The command reached no table. `reason` is a stable code, such as unknown_table."""

    command: Command
    reason: str
    detail: str

    def __str__(self) -> str:
        return f"The {self.command.type} reached no table ({self.reason}). {self.detail}"


@dataclass(frozen=True, slots=True)
class TimedOut:
    """No answer yet, and it may still be accepted. Give nothing back: send `command` again."""

    command: Command
    seconds: float

    def __str__(self) -> str:
        return (
            f"No answer to {self.command.type} came in {self.seconds:g} seconds. It may still "
            "be accepted, so send the same command again."
        )


@dataclass(frozen=True, slots=True)
class NotSent:
    """Nothing was sent, and no money was taken."""

    reason: Literal["no_funds", "no_round", "no_bet", "round_over", "too_soon"]

    def __str__(self) -> str:
        return {
            "no_funds": "The wallet did not give the money.",
            "no_round": "The table has no open round.",
            "no_bet": "The player has no bet in the open round.",
            "round_over": (
                "The round ended while the bet waited for the table's minimum time between bets."
            ),
            "too_soon": (
                "The bet would expire (valid_until) before the table takes its next bet "
                "(not_before)."
            ),
        }[self.reason]


Answer = Accepted | Rejected | Repeated | Stale | DeadLettered | TimedOut | NotSent


class ClientError(Exception):
    """The client can't do its work. The message names the cause."""


class NotAccepted(ClientError):
    """A table could not be opened, joined or sat at. `answer` says why."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(str(answer))
        self.answer = answer


def answer_from(command: Command, events: list[Event]) -> Answer:
    """The table's answer is the first event whose type this release knows."""
    match first := next((each for each in events if not isinstance(each, UnknownEvent)), None):
        case None:
            raise ClientError("The answer is from a later release: upgrade blackjack to read it.")
        case CommandRejected():
            return Rejected(command, first.reason, first.detail)
        case CommandRepeated():
            return Repeated(command, first.first, first.same)
        case CommandStale():
            return Stale(command, first.reason)
    return Accepted(command, tuple(events))


def require(answer: Answer) -> None:
    if not isinstance(answer, Accepted):
        raise NotAccepted(answer)
