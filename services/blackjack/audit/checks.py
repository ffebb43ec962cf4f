"""What an auditor holds a record against, besides the rules and the shuffle."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from blackjack.audit.verdict import Finding, Head, Remark
from blackjack.log.period import Period


class Examiner(Protocol):
    """A witness's part in one verifying process, which has some of the tables."""

    def take(self, event: dict[str, Any], line: bytes) -> None:
        """Each event once, with its stored bytes. Only its table, seq and type are checked."""

    def take_mark(self, mark: dict[str, Any]) -> None: ...

    def finish(self) -> None: ...


class Witness(Protocol):
    """Evidence from outside the record, which joins the verdict. It is pickled for each process."""

    def examiner(self, find: Callable[[Finding], None]) -> Examiner | None: ...

    def conclude(self, period: Period, *, is_whole: bool) -> Iterable[Remark]:
        """Once every examiner has finished."""

    def receipt(self, lines: Iterable[bytes], player: str) -> bytes | None:
        """From a round's extract, if the player has one yet."""

    @property
    def key(self) -> object: ...


@dataclass(frozen=True, slots=True)
class Checks:
    heads: tuple[Head, ...] = ()  # Kept from earlier audits.
    strict: bool = False  # Then history that is left out is a finding.
    witness: Witness | None = None

    def __bool__(self) -> bool:
        return bool(self.heads or self.strict or self.witness)
