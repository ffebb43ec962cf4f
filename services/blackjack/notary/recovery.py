"""At its start, the notary goes on only if its folder has all that its key ever signed."""

from itertools import islice
from pathlib import Path

import structlog

from blackjack.common.errors import CannotRun
from blackjack.common.storage import shown
from blackjack.notary.folder import LogFolder
from blackjack.notary.signed_log.entries import read_entry
from blackjack.notary.signed_log.index import INDEX, add_to_index
from blackjack.notary.signed_log.reader import SignedLog, read_checkpoint
from blackjack.notary.state import State, TableRow
from blackjack_contracts.receipts.notes import Checkpoint, VerifierKey

ENTRIES_AT_ONCE = 50_000  # In memory while the state catches up with the log: tens of MB.
RECHECKED_ENTRIES = 65_536  # Linux writes a file out in 30 seconds, and a busy notary adds fewer.

log = structlog.get_logger()


def recover(folder: LogFolder, state: State, key: VerifierKey, published: str | None) -> None:
    """Bring the folder and the state to one tree. Raises NotProven if the folder is damaged."""
    signed, (known, added) = folder.resume(), state.tree()
    size = folder.tree.size
    if later := folder.bundles_past(max(size, known.size)):
        raise _refusal(folder, f"has entries past its checkpoint of {size:,}, in {later[-1]}")
    if signed:
        repair_index(folder.path, signed)
    is_unpublished = size == known.size - len(added) and bool(added)  # A crash stopped `publish`.
    if is_unpublished:
        folder.add(added)
    if folder.tree != known and (is_unpublished or not (signed and signed.extends(known))):
        raise _lacking(folder, size, known, f"the state {state.path}")
    seen = folder.tree if published is None else read_checkpoint(published, key)
    if seen != folder.tree and seen.size and not (signed and signed.extends(seen)):
        raise _lacking(folder, size, seen, shown(published or ""))
    if is_unpublished or not signed:
        folder.publish(added)
    elif known.size < signed.size:
        _catch_up(state, signed, known.size)


def repair_index(folder: Path, signed: SignedLog) -> None:
    """Write the latest entries' records again where they are missing, or build a missing index.

    The index has too many files to sync, so a power cut may have lost its latest records.
    """
    index, draft = folder / INDEX, folder / f"{INDEX}.draft"
    is_built = index.exists()
    start = max(0, signed.size - RECHECKED_ENTRIES) if is_built else 0
    (target := index if is_built else draft).mkdir(parents=True, exist_ok=True)
    numbered = enumerate(signed.entries(start), start)
    while some := list(islice(numbered, RECHECKED_ENTRIES)):
        add_to_index(target, some, may_be_there=True)
    target.rename(index)


def _catch_up(state: State, signed: SignedLog, start: int) -> None:
    """Note how far the log covers each table, so that no event gets a second entry."""
    log.info("notary_catching_up", entries=signed.size - start)
    entries = map(read_entry, signed.entries(start))
    while latest := {entry["table"]: entry for entry in islice(entries, ENTRIES_AT_ONCE)}:
        stored = state.rows(latest)
        rows = [TableRow(*stored.get(table, (table,))) for table in latest]
        for row, entry in zip(rows, latest.values(), strict=True):
            row.logged_seq, row.logged_head = entry["seq"], entry["head_hash"]
            if row.seq <= row.logged_seq:
                row.waiting_since = None
        state.save_tables(rows)
    state.save_tree(signed.checkpoint, [])
    state.commit()


def _lacking(folder: LogFolder, size: int, tree: Checkpoint, source: str) -> CannotRun:
    return _refusal(
        folder,
        f"has {size:,} entries, and does not hold the tree of {tree.size:,} that {source} shows "
        "this key to have signed",
    )


def _refusal(folder: LogFolder, what: str) -> CannotRun:
    return CannotRun(
        f"The log {folder.path} {what}. To sign from here could fork it, so nothing was signed. "
        "Put the latest published copy of the log there: see 'The notary' in docs/repairs.md."
    )
