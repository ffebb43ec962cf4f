"""Deriving each entry again from the record's events, in the process that verifies their table."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from blackjack.audit.log_check.listing import Listing, Logged, Stretch
from blackjack.audit.verdict import Finding
from blackjack.notary.signed_log.entries import ENTRY_TYPES, OpenRound, head_entry, head_hash
from blackjack.record.gap_marker import config_after
from blackjack.record.gate import typed
from blackjack_contracts.fields import Json
from blackjack_contracts.limits import INTEGER_MAX
from blackjack_contracts.receipts.tree import leaf_hash

# A malformed event raises one of these. The audit reports it, and its entry can't match.
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class _Run:
    """The state of one table's stretch of consecutive events, while it is read."""

    def __init__(self, table: str, first: int, config: Json | None, listing: Listing) -> None:
        self.table, self.first, self.seq = table, first, first - 1
        self.ahead = listing.after(table, first, -1)
        self.due = self.ahead[-1].seq if self.ahead else 0
        self.next_config = self.config = config
        self.round: OpenRound | None = None
        self.has_diverged = self.is_timed = False
        self.confirmed = self.unsigned = 0
        self.unsigned_since: int | None = None
        self.first_end: int | None = None
        self.last_ends: tuple[int | None, int | None] = (None, None)

    def stretch(self) -> Stretch:
        counts = self.confirmed, self.unsigned, self.unsigned_since, self.is_timed
        return Stretch(self.table, self.first, self.seq, self.first_end, self.last_ends[0], *counts)


class LogExaminer:
    def __init__(self, listing: Path, find: Callable[[Finding], None]) -> None:
        self._listing, self._find = Listing(listing), find
        self._runs: dict[str, _Run] = {}
        self._stretches: list[Stretch] = []
        self._marked: dict[str, Json | None] = {}  # The config that a marker states, by table.

    def take_gap_marker(self, marker: Json) -> None:
        run = self._runs.get(marker["table"])
        if run is None or marker["from_seq"] > run.seq + 1:
            self._marked[marker["table"]] = config_after(None, marker)

    def take(self, event: Json, line: bytes) -> None:
        """Take an event that is no repeat. Only its table, seq and type have been checked."""
        run, seq, kind = self._runs.get(event["table"]), event["seq"], event["type"]
        if run is None or seq != run.seq + 1:
            if not 0 < seq < INTEGER_MAX:
                return
            run = self._begin(event["table"], seq)
        run.seq = seq
        if not run.due and "queued" in event:
            run.is_timed = True
        try:
            if kind == "round_opened":
                run.round, run.config = OpenRound(event), run.next_config
            elif kind == "table_opened" or kind == "rules_changed":
                run.next_config = config_after(run.next_config, event)
            elif run.round and kind in ENTRY_TYPES:
                run.round.take(typed(event))
        except _MALFORMED:
            run.round = None
        if kind == "round_ended":
            self._end_round(run, event, line)
        elif seq == run.due:
            for logged in self._entries_due(run):
                entry = head_entry(run.table, seq, _time_of(event), sha256(line).digest())
                self._compare(run, logged, event, line, entry)

    def finish(self) -> None:
        self._listing.add_stretches([*self._stretches, *map(_Run.stretch, self._runs.values())])
        self._listing.close()

    def _begin(self, table: str, seq: int) -> _Run:
        if earlier := self._runs.get(table):
            self._stretches.append(earlier.stretch())
        self._runs[table] = run = _Run(table, seq, self._marked.pop(table, None), self._listing)
        return run

    def _end_round(self, run: _Run, ended: Json, line: bytes) -> None:
        time, round_, entry = _time_of(ended), run.round, None
        run.round, run.last_ends = None, (run.last_ends[1], time)
        if run.first_end is None:
            run.first_end = time
        if run.due == run.seq:
            if round_ and (config := run.config):
                with suppress(*_MALFORMED):
                    entry = round_.seal(ended, line, config["mode"], config["rules"]).entry
            matches = [
                self._compare(run, each, ended, line, entry) for each in self._entries_due(run)
            ]
            run.confirmed += all(matches)
        elif run.has_diverged:
            return
        elif run.due and run.ahead[-1].round == ended.get("round"):
            self._diverge(run, run.ahead[-1], ended)
        elif run.due:
            self._fault(run, "unsigned", ended, "the signed log skips this round")
        else:
            run.unsigned_since = run.unsigned_since if run.unsigned else time
            run.unsigned += 1

    def _entries_due(self, run: _Run) -> list[Logged]:
        due = []
        while run.due == run.seq:
            due.append(logged := run.ahead.pop())
            run.ahead = run.ahead or self._listing.after(run.table, logged.seq, logged.log_index)
            run.due = run.ahead[-1].seq if run.ahead else 0
        return due

    def _compare(
        self, run: _Run, logged: Logged, event: Json, line: bytes, entry: bytes | None
    ) -> bool:
        """Return whether the log's entry matches.

        There is no `entry` where an extract begins inside a round. Then only the head is compared.
        """
        if entry and leaf_hash(entry) == logged.leaf:
            return True
        if head_hash(sha256(line).digest()) != logged.head_hash:
            self._diverge(run, logged, event)
            return False
        if entry:
            detail = f"entry {logged.log_index} of the signed log is not what these events give"
            self._fault(run, "entry", event, detail)
        return not entry

    def _diverge(self, run: _Run, logged: Logged, event: Json) -> None:
        if not run.has_diverged:  # Every later entry differs too.
            detail = f"entry {logged.log_index} of the signed log has another history up to here"
            self._fault(run, "rewritten", event, detail)
        run.has_diverged = True

    def _fault(self, run: _Run, kind: str, event: Json, detail: str) -> None:
        round_ = event.get("round")
        self._find(
            Finding(kind, detail, run.table, round_ if type(round_) is int else None, run.seq)
        )


def _time_of(event: Json) -> int:
    time = event.get("time")
    return time if type(time) is int and 0 <= time <= INTEGER_MAX else 0
