"""The notary's committer. It stores its workers' entries, and signs them.

No two trees that it signs disagree, because of the order in `_sign`: a tree is in the private state
before any of it is in the folder, and in the folder before it is signed. After any error it does
nothing more, and the next start goes on from what is stored.
"""

import math
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from blackjack.common.errors import CannotRun
from blackjack.notary.entry_maker import EntryMaker, Progress, next_turn
from blackjack.notary.folder import LogFolder
from blackjack.notary.key import SigningKey
from blackjack.notary.recovery import recover
from blackjack.notary.signed_log.entries import head_entry
from blackjack.notary.state import State, Values
from blackjack.notary.witnesses.options import WitnessAddress
from blackjack.record.continuity import Bookmark
from blackjack.record.follower.committer import Committer
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.versions import UpgradeNeeded

HEAD_ENTRY_SECONDS = 50  # Most rounds end sooner, and need none. The promise is a minute.
HEAD_ENTRIES_MAX = 50_000  # In one checkpoint, which bounds memory however many tables are idle.


class Notary(Committer):
    needs_every_table = True

    def __init__(
        self,
        key: SigningKey,
        folder: Path,
        state: Path,
        published: str | None = None,
        witnesses: Sequence[WitnessAddress] = (),
    ) -> None:
        """The log must extend the checkpoint that is `published`, at a path or a URL."""
        super().__init__(EntryMaker)
        self._entries: list[bytes] = []  # Since the last checkpoint.
        self._next_turn, self._has_failed = 0.0, False
        with ExitStack() as stack:
            self.folder = stack.enter_context(closing(LogFolder(folder, key, witnesses)))
            self._state = stack.enter_context(closing(State(state, key.verifier)))
            with self._guarded():
                recover(self.folder, self._state, key.verifier, published)
                self.waiting_since = self._longest_wait()
            self.close = stack.pop_all().close

    def known_seqs(self) -> Iterator[tuple[str, int]]:
        self._renew_worker()
        with self._guarded():
            yield from self._state.known_seqs()

    def bookmarks(self) -> Mapping[int, Bookmark]:
        self._renew_worker()
        with self._guarded():
            return self._state.bookmarks()

    def stored_rows(self, tables: Collection[str]) -> dict[str, Values]:
        with self._guarded():
            return self._state.rows(tables)

    def held_lines(self, tables: Collection[str]) -> dict[str, list[bytes]]:
        with self._guarded():
            return {table: self._state.held(table) for table in tables}

    def save(self, progress: Progress) -> None:
        """Take a worker's progress. It is committed with the next checkpoint's tree."""
        with self._guarded():
            if not self._state.advance(progress.rows):
                raise CannotRun(
                    "Two workers have read events of one table, so the topic has that table in "
                    "two partitions. Nothing more was signed. Check that this is the right topic."
                )
            self._state.release(progress.released)
            self._state.hold(progress.held)
            self._state.save_bookmarks(progress.bookmarks)
            self._entries += progress.entries

    def tick(self) -> None:
        super().tick()
        if self._has_failed:
            return
        with self._guarded():
            is_settled = self.folder.settle()
        if is_settled and time.monotonic() >= self._next_turn:
            self._next_turn = next_turn()
            self._sign(time.time() - HEAD_ENTRY_SECONDS)

    def finish(self) -> None:
        super().finish()
        while not self._has_failed:
            self._sign(math.inf)
            if self.waiting_since is None:
                with self._guarded():
                    self.folder.settle(wait=True, is_last=True)
                return

    def _sign(self, waited_until: float) -> None:
        with self._guarded():
            self.folder.settle(wait=True)  # Recovery can finish only one unpublished tree.
            added, self._entries = self._entries + self._head_entries(waited_until), []
            if added:
                self.folder.add(added)
                self._state.save_tree(self.folder.tree, added)
            self._state.commit()
            if added:
                self.folder.publish(added)
            self.waiting_since = self._longest_wait()

    def _head_entries(self, waited_until: float) -> list[bytes]:
        rows = self._state.waiting(waited_until, HEAD_ENTRIES_MAX)
        for row in rows:
            row.logged_seq, row.waiting_since = row.seq, None
        self._state.save_tables(rows)
        return [head_entry(row.id, row.seq, row.time, bytes.fromhex(row.hash)) for row in rows]

    def _longest_wait(self) -> float | None:
        return next((row.waiting_since for row in self._state.waiting(math.inf, 1)), None)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Explain any error, and then save nothing more, since memory may be ahead of the files."""
        has_failed, self._has_failed = self._has_failed, True
        try:
            with self._state.explained():
                yield
        except NotProven as error:
            raise CannotRun(
                f"The log {self.folder.path} is damaged, or another key's: {error}. "
                "Nothing more was signed."
            ) from None
        except UpgradeNeeded as error:
            raise CannotRun(str(error)) from None
        except OSError as error:
            raise CannotRun(
                f"Can't write the log {self.folder.path}: {error.strerror}. "
                "Nothing that was signed is lost. Mend this, and start the notary again."
            ) from None
        self._has_failed = has_failed
