"""What an auditor holds a record against, besides the rules and the shuffle."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blackjack.audit.verdict import Head

if TYPE_CHECKING:
    from blackjack.audit.log_check.witness import LogWitness


@dataclass(frozen=True, slots=True)
class Checks:
    """It is pickled for each verifying process."""

    heads: tuple[Head, ...] = ()  # Kept from earlier audits.
    strict: bool = False  # Then history that is left out is a finding.
    witness: "LogWitness | None" = None
    needs_whole_period: bool = False  # Then a gap that may hold rounds of the period is a finding.
    tables: frozenset[str] = frozenset()  # Those whose period must be whole. Empty means all.

    @property
    def are_asked_for(self) -> bool:
        return bool(self.heads or self.strict or self.witness)
