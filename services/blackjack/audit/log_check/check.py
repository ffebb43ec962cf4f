"""Checking a record against the signed log.

The whole log is read first, so that the record is at least as recent as the log's checkpoint.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from blackjack.audit.log_check.coverage import Coverage, Scope
from blackjack.audit.log_check.examiner import LogExaminer
from blackjack.audit.log_check.listing import Listing
from blackjack.audit.verdict import Finding, Remark
from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.reader import SignedLog, read_checkpoint
from blackjack.notary.signed_log.receipts import NoReceipt, make_receipt
from blackjack.record.period import Period
from blackjack_contracts.receipts import NotProven
from blackjack_contracts.receipts.notes import Checkpoint, VerifierKey
from blackjack_contracts.receipts.text import to_base64
from blackjack_contracts.versions import UpgradeNeeded


@dataclass
class LogCheck:
    location: str
    key: VerifierKey
    listing: Path  # A temporary file, for the log's entries.
    scope: Scope = "all"
    as_of: int | None = None
    _checkpoint: Checkpoint | None = None  # It is set once the whole log has been proved.
    _faults: tuple[str, ...] = ()

    def read(self, older: str | None = None) -> None:
        """Read and prove the whole log. It must extend the checkpoint at `older`, a path or URL."""
        old = None if older is None else read_checkpoint(older, self.key)
        with closing(Listing(self.listing)) as listing:
            try:
                log = SignedLog(self.location, self.key)
                listing.fill(log.entries())
                if old and not log.extends(old):
                    self._faults = (
                        f"the signed log, of size {log.size:,}, does not extend the checkpoint of "
                        f"size {old.size:,} that was kept: it was cut or rewritten",
                    )
                self._checkpoint = log.checkpoint
            except NotProven as error:
                self._faults = (f"the signed log vouches for nothing: {error}",)
            except UpgradeNeeded as error:
                raise CannotRun(str(error)) from None

    def examiner(self, find: Callable[[Finding], None]) -> LogExaminer | None:
        return LogExaminer(self.listing, find) if self._checkpoint else None

    def conclude(self, period: Period, *, is_whole: bool) -> Iterator[Remark]:
        """Yield the findings and notes on the whole record, once every examiner has finished."""
        yield from (Finding("log", detail) for detail in self._faults)
        if (checkpoint := self._checkpoint) is None:
            return
        with closing(Listing(self.listing)) as listing:
            coverage = Coverage(listing, self.scope if is_whole else "rounds", period, self.as_of)
            yield from coverage.findings()
        origin, size, root = checkpoint
        yield from coverage.notes(f"the signed log {origin} (size {size}, root {to_base64(root)})")

    def receipt(self, lines: Iterable[bytes], player: str) -> bytes | None:
        """Return the player's receipt, if the log has one. The verdict reports a faulty log."""
        with suppress(NoReceipt, NotProven):
            return make_receipt(lines, player, SignedLog(self.location, self.key))
        return None
