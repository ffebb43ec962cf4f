"""What an auditor holds a record against, besides the rules and the shuffle."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blackjack.audit.verdict import Head

if TYPE_CHECKING:
    from blackjack.audit.signed_log.witness import LogWitness


@dataclass(frozen=True, slots=True)
class Checks:
    """It is pickled for each verifying process."""

    heads: tuple[Head, ...] = ()  # Kept from earlier audits.
    strict: bool = False  # Then history that is left out is a finding.
    witness: "LogWitness | None" = None

    def __bool__(self) -> bool:
        return bool(self.heads or self.strict or self.witness)
