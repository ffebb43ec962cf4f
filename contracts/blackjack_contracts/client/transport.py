"""What the client needs of Kafka, or of anything that stands in for it."""

from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from blackjack_contracts.commands import Command


class Position(BaseModel):
    """How far a client has read. Store it as JSON. `Position()` is the very beginning."""

    model_config = ConfigDict(extra="forbid")

    v: Literal[1] = 1
    events: dict[int, NonNegativeInt] = Field(default={}, description="Next offsets, by partition.")
    dead_letters: dict[int, NonNegativeInt] = Field(default={}, description="The same.")
    seqs: dict[str, NonNegativeInt] = Field(default={}, description="The last seq read, by table.")


class Received(NamedTuple):
    is_event: bool  # Else it is a dead letter.
    partition: int
    offset: int
    value: bytes


class Transport(Protocol):
    async def open(self, start: Position | None, reads_all: bool) -> Position:
        """Begin at `start`, or else at the present end, and say where that is.

        Unless it `reads_all`, it need read only what could answer the commands that it sends.
        """

    async def send(self, command: Command, traceparent: str | None) -> None:
        """Try once. A failure that another try might cure is not an error."""

    async def receive(self) -> list[Received]:
        """Wait for the next committed records."""

    async def close(self) -> None: ...
