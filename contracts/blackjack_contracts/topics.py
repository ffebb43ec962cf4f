"""The topics' names, which topic a command belongs on, and which partition a table."""

from dataclasses import dataclass
from typing import Literal

from blackjack_contracts.commands import BETTING_TYPES, CONTROL_TYPES, Command

DEFAULT_PREFIX = "blackjack"
TRACE_HEADER = "traceparent"

Lane = Literal["control", "actions", "bets"]


def lane_of(command: Command) -> Lane:
    """The one command topic on which `command` counts, less its prefix."""
    if command.type in BETTING_TYPES:
        return "bets"
    return "control" if command.type in CONTROL_TYPES else "actions"


def trace_headers(traceparent: str | None) -> list[tuple[str, bytes | None]]:
    return [(TRACE_HEADER, traceparent.encode())] if traceparent else []


def partition_of(table: str, partitions: int) -> int:
    """The partition that Java's default partitioner gives the table's id."""
    from aiokafka.partitioner import murmur2  # Here, so that the messages load no Kafka.

    return int(murmur2(table.encode()) & 0x7FFFFFFF) % partitions


@dataclass(frozen=True)
class Topics:
    """The six topics under one prefix."""

    prefix: str = DEFAULT_PREFIX

    @property
    def bets(self) -> str:
        return f"{self.prefix}.bets"

    @property
    def actions(self) -> str:
        return f"{self.prefix}.actions"

    @property
    def control(self) -> str:
        return f"{self.prefix}.control"

    @property
    def events(self) -> str:
        return f"{self.prefix}.events"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def snapshots(self) -> str:
        return f"{self.prefix}.snapshots"

    @property
    def commands(self) -> tuple[str, str, str]:
        return (self.control, self.actions, self.bets)

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.commands, self.events, self.dead_letters, self.snapshots)

    def of(self, lane: Lane) -> str:
        return f"{self.prefix}.{lane}"
