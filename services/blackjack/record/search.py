"""Finding one round in a record, with what is needed to verify it and to settle a dispute."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.events import player_of, read_events
from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.lines import NumberedLine
from blackjack.record.rounds import RecordedRound, RoundGatherer
from blackjack_contracts.fields import Json

LATE_COMMANDS_MAX = 10_000  # A table has at most so many bettors, so more is a flood.
MISSED_ROUNDS_MAX = 100  # Each is held whole. With more tables, a late player needs --table.


@dataclass(frozen=True, slots=True)
class Wanted:
    """The round to find. `round` is a number or an id. None asks for the latest that ended."""

    table: str | None = None
    round: str | None = None
    player: str | None = None

    def __str__(self) -> str:
        parts = {"round": self.round, "at table": self.table, "of player": self.player}
        named = [f"{words} {value}" for words, value in parts.items() if value is not None]
        return printable(" ".join(named if self.round is not None else ["finished round", *named]))

    def has_table(self, table: str) -> bool:
        return self.table in (None, table)

    def names(self, round_: RecordedRound) -> bool:
        return self.round in (str(round_.number), round_.id)

    def fits(self, round_: RecordedRound) -> bool:
        named = self.names(round_) if self.round is not None else round_.ended
        return bool(named) and (self.player is None or round_.has_player(self.player))


@dataclass(slots=True)
class FoundRound:
    round: RecordedRound
    tail: list[bytes] = field(default_factory=list)  # The rest of the command that ended it.
    late: list[Json] = field(default_factory=list)  # Players' commands that came after its end.
    is_in_tail: bool = False

    def follow(self, event: Json, line: bytes) -> None:
        """Take a later event of the same table."""
        self.is_in_tail &= "seq" in event and "command" not in event
        if self.is_in_tail:
            self.tail.append(line)
        command = event.get("command") or {}
        is_late = command.get("round_id") == self.round.id and "player" in command
        if is_late and len(self.late) < LATE_COMMANDS_MAX:
            self.late.append(event)

    def extract(self) -> list[bytes]:
        """The lines of a record that holds this round alone."""
        round_ = self.round
        marker = gap_marker_line(round_.table, round_.events[0]["seq"], round_.config)
        return [marker, *round_.lines, *self.tail]


class RoundSearch:
    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._gatherer = RoundGatherer(whole=True)
        self._found: FoundRound | None = None
        self._missed: dict[str, FoundRound] = {}  # By table: rounds that fit but for the player.
        self._has_met_table = False

    def take(self, event: Json, line: bytes) -> None:
        wanted, table = self._wanted, event["table"]
        if not wanted.has_table(table):
            return
        self._has_met_table = True
        if self._found and self._found.round.table == table:
            self._found.follow(event, line)
        elif missed := self._missed.get(table):
            missed.follow(event, line)
            if missed.late and player_of(missed.late[-1]) == wanted.player:
                self._found = _better(self._found, self._missed.pop(table), wanted)
        for round_ in self._gatherer.take(event, line):
            found = FoundRound(round_, is_in_tail=bool(round_.ended) and not event.get("end"))
            if wanted.fits(round_):
                self._found = _better(self._found, found, wanted)
            elif wanted.round and wanted.names(round_) and len(self._missed) < MISSED_ROUNDS_MAX:
                self._missed[table] = found

    def finish(self) -> FoundRound:
        found, wanted = self._found, self._wanted
        for round_ in filter(wanted.fits, self._gatherer.open.values()):
            found = _better(found, FoundRound(round_), wanted)
        if wanted.table is not None and not self._has_met_table:
            raise CannotRun(
                f"The record has no table {printable(wanted.table)}. A table's id may differ from "
                "its game's name. 'blackjack audit player' shows the table of each of a player's "
                "rounds."
            )
        if found is None:
            raise CannotRun(f"The record has no {wanted}.")
        return found


def find_round(lines: Iterable[NumberedLine], wanted: Wanted) -> FoundRound:
    search = RoundSearch(wanted)
    for event, line in read_events(lines, None if wanted.table is None else wanted.has_table):
        search.take(event, line)
    return search.finish()


def _better(found: FoundRound | None, other: FoundRound, wanted: Wanted) -> FoundRound:
    if found is None:
        return other
    if wanted.round is None:
        return other if other.round.time >= found.round.time else found
    first, second = printable(found.round.table), printable(other.round.table)
    if found.round.table == other.round.table:
        raise CannotRun(f"The record has {wanted} twice, or in pieces. Run: blackjack audit verify")
    raise CannotRun(f"Both {first} and {second} have a {wanted}. Choose one with --table.")
