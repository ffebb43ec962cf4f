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
from blackjack.audit.log_check.witnesses import cosigned_words, unchecked_words
from blackjack.audit.verdict import Finding, Remark
from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.reader import SignedLog, read_checkpoint
from blackjack.notary.signed_log.receipts import NoReceipt, make_receipt
from blackjack.record.period import Period
from blackjack_contracts.receipts import NotCosigned, NotProven
from blackjack_contracts.receipts.cosignatures import Witnessed, WitnessKey, witnessed
from blackjack_contracts.receipts.notes import Note, VerifierKey
from blackjack_contracts.receipts.text import to_base64
from blackjack_contracts.versions import UpgradeNeeded


@dataclass
class LogCheck:
    location: str
    key: VerifierKey
    listing: Path  # A temporary file, for the log's entries.
    scope: Scope = "all"
    as_of: int | None = None
    witness_keys: tuple[WitnessKey, ...] = ()  # Each must have cosigned the log's checkpoint.
    _note: Note | None = None  # The signed checkpoint. It is set once the whole log is proved.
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
                self._note = log.note
            except NotProven as error:
                self._faults = (f"the signed log can't be trusted: {error}",)
            except UpgradeNeeded as error:
                raise CannotRun(str(error)) from None

    def examiner(self, find: Callable[[Finding], None]) -> LogExaminer | None:
        return LogExaminer(self.listing, find) if self._note else None

    def conclude(self, period: Period, *, is_whole: bool) -> Iterator[Remark]:
        """Yield the findings and notes on the whole record, once every examiner has finished."""
        yield from (Finding("log", detail) for detail in self._faults)
        if (note := self._note) is None:
            return
        with closing(Listing(self.listing)) as listing:
            coverage = Coverage(listing, self.scope if is_whole else "rounds", period, self.as_of)
            yield from coverage.findings()
        cosignatures, unchecked = Witnessed()
        try:
            cosignatures, unchecked = witnessed(note, self.key, self.witness_keys)
        except NotCosigned as error:
            yield Finding("witness", f"{error} (if the witness is only down, audit again later)")
        except NotProven as error:
            yield Finding("witness", str(error))
        origin, size, root = note.checkpoint
        about = [f"size {size}, root {to_base64(root)}", *cosigned_words(cosignatures)]
        about += [unchecked_words(unchecked)] if unchecked else []
        yield from coverage.notes(f"the signed log {origin} ({'; '.join(about)})")

    def receipt(self, lines: Iterable[bytes], player: str) -> bytes | None:
        """Return the player's receipt, if the log has one. The verdict reports a faulty log."""
        with suppress(NoReceipt, NotProven):
            # The latest checkpoint may lack a cosignature that the audited one has.
            return make_receipt(lines, player, SignedLog(self.location, self.key, note=self._note))
        return None
