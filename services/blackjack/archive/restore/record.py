"""What a restore takes from a record: whole commands, each event once, as it was stored."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from hashlib import sha256
from itertools import groupby, islice

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.commands import COMMAND_EVENTS_MAX, CommandGatherer, RecordedCommand
from blackjack.record.continuity import Continuity, TableHead
from blackjack.record.events import AUDIT_ADVICE, chained_event, decode, not_an_event
from blackjack.record.gap_marker import is_gap_marker
from blackjack.record.lines import NumberedLine
from blackjack.serve.runtime.partition import Partition, PartitionConfig
from blackjack_contracts.fields import Json
from blackjack_contracts.topics import partition_of

RUN_EVENTS_MAX = 100  # More would save nothing, and take memory.

Reading = Callable[[], Iterable[NumberedLine]]  # The record from its start, each time.


@dataclass
class LeftOut:
    repeats: int = 0
    unfinished: list[RecordedCommand] = field(default_factory=list)
    torn_line: int | None = None  # The number of a last line that is only the start of an event.
    wrapping: bool = False  # Some line was not its event's stored bytes, as a sink may leave it.


def whole_commands(read: Reading, left_out: LeftOut) -> Iterator[RecordedCommand]:
    """The record's commands. It raises at a gap, a fork, or damage anywhere but at the very end."""
    known, gatherers = Continuity(), defaultdict[str, CommandGatherer](CommandGatherer)
    for run in _runs(_events(read(), left_out)):
        table, new = run[0][0]["table"], known.new_among(run)
        left_out.repeats += len(run) - len(new)
        for event, line in new:
            for command in gatherers[table].take(event, line):
                if not command.is_whole:
                    raise _unplayable(
                        command.events[-1], "the last events of its command are missing"
                    )
                del gatherers[table]
                yield command
    left_out.unfinished += [each for gatherer in gatherers.values() for each in gatherer.flush()]
    known.prove(partial(_first_hashes, read))


def _runs(events: Iterable[tuple[Json, bytes]]) -> Iterator[list[tuple[Json, bytes]]]:
    """Group neighbouring events of one table, since a chain is checked faster in runs."""
    for _, of_one_table in groupby(events, lambda each: each[0]["table"]):
        while run := list(islice(of_one_table, RUN_EVENTS_MAX)):
            yield run


def _first_hashes(read: Reading, seqs: dict[str, int]) -> dict[str, str]:
    """The first hash at each table's seq. A seeming repeat may end a shorter fork."""
    hashes: dict[str, str] = {}
    for event, line in _events(read(), LeftOut()):
        if seqs.get(event["table"]) == event["seq"]:
            hashes.setdefault(event["table"], sha256(line).hexdigest())
    return hashes


def _events(lines: Iterable[NumberedLine], left_out: LeftOut) -> Iterator[tuple[Json, bytes]]:
    torn: CannotRun | None = None
    for number, found in lines:
        if torn:
            raise torn
        try:
            event, line = decode(found, for_state=True)
        except ValueError as error:
            torn, left_out.torn_line = not_an_event(number, found, str(error)), number
            if number == 1 or not _is_cut_short(found):
                raise torn from None
            continue
        if line is not found:
            left_out.wrapping = True
        if is_gap_marker(event):
            raise CannotRun(
                f"The record is an extract: line {number} marks events that were left out. "
                "A restore needs every table from its first event."
            )
        yield event, line


def _is_cut_short(line: bytes) -> bool:
    """Whether the line begins a JSON object and does not finish it."""
    try:
        json.JSONDecoder().raw_decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return line.startswith(b"{")
    return False


def _unplayable(event: Json, why: str) -> CannotRun:
    return CannotRun(
        f"The table {event['table']!r} can't be restored at seq {event['seq']}: {why}. "
        f"{AUDIT_ADVICE}"
    )


class Survey:
    """The first reading of the record. It writes nothing, and builds the tables as `serve` will.

    `present` has the heads that the topic holds already, from a run that crashed. The record must
    have them too.
    """

    def __init__(
        self,
        read: Reading,
        config: PartitionConfig,
        present: Mapping[str, TableHead],
    ) -> None:
        self.partitions = [Partition(number, config) for number in range(config.partitions)]
        self.home_of = cache(partial(partition_of, partitions=config.partitions))
        self.heads: dict[str, TableHead] = {}
        self.left_out = LeftOut()
        self.unmatched = set(present)
        for command in whole_commands(read, self.left_out):
            table, last = command.events[0]["table"], command.events[-1]
            self._fold(self.partitions[self.home_of(table)], command)
            head = TableHead(last["seq"], sha256(command.lines[-1]).hexdigest(), last["time"])
            self.heads[table] = head
            if present.get(table) == head:
                self.unmatched.remove(table)

    def commands_after(
        self, read: Reading, present: Mapping[str, TableHead]
    ) -> Iterator[list[tuple[Json, bytes]]]:
        """The second reading: each table's commands from its `present` head to its surveyed one.

        Their events were checked in the first. The caller must follow their chains to
        `self.heads`, which proves that they are still the same bytes.
        """
        taken = {table: present[table].seq if table in present else 0 for table in self.heads}
        begun = defaultdict[str, list[tuple[Json, bytes]]](list)
        for _, found in read():
            try:
                event, line = chained_event(found, is_stored=not self.left_out.wrapping)
            except ValueError:
                continue  # It is the torn last line, or else some chain will fall short.
            table, seq = event["table"], event["seq"]
            if taken.get(table) == seq - 1 and seq <= self.heads[table].seq:
                taken[table] = seq
                begun[table].append((event, line))
                if event.get("end") is True or len(begun[table]) > COMMAND_EVENTS_MAX:
                    yield begun.pop(table)

    @staticmethod
    def _fold(partition: Partition, command: RecordedCommand) -> None:
        for event, line in zip(*command, strict=True):
            try:
                partition.tables.fold(event, line)
            except Exception as error:
                raise _unplayable(event, printable(repr(error))) from None
