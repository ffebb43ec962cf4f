"""What an auditor checks a record against, besides the rules and the shuffle."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from blackjack.audit.verdict import Head

if TYPE_CHECKING:
    from blackjack.audit.log_check.check import LogCheck


@dataclass(frozen=True, slots=True)
class Checks:
    """The optional checks. Each verifying process gets a pickled copy."""

    heads: tuple[Head, ...] = ()  # These were kept from earlier audits.
    strict: bool = False  # If set, history that is left out is a finding.
    log_check: "LogCheck | None" = None
    needs_whole_period: bool = False  # If set, so is a gap that may hold rounds of the period.
    tables: frozenset[str] = frozenset()  # The tables whose period must be whole. Empty means all.

    @property
    def are_asked_for(self) -> bool:
        return bool(self.heads or self.strict or self.log_check)
