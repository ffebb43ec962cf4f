"""What an auditor holds a record against, besides the rules and the shuffle."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from blackjack.audit.verdict import Head, Remark


class Witness(Protocol):
    """Evidence from outside the record. What it finds joins the verdict."""

    def take(self, event: dict[str, Any], line: bytes) -> Iterable[Remark]:
        """Each event of sound form and each extract mark, once, with its stored bytes."""

    def finish(self) -> Iterable[Remark]:
        """The record has ended."""


@dataclass(frozen=True, slots=True)
class Checks:
    heads: tuple[Head, ...] = ()  # Kept from earlier audits.
    strict: bool = False  # Then history that is left out is a finding.
    witness: Witness | None = None

    def __bool__(self) -> bool:
        return bool(self.heads or self.strict or self.witness)
