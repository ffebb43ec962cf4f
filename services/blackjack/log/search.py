"""Finding one round in a record, with what is needed to verify it and to settle a dispute."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from blackjack.audit.verdict import Verdict
from blackjack.audit.verify import verify
from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.common.text import NumberedLine
from blackjack.engine.event_data import Json
from blackjack.log.events import RecordedRound, RoundGatherer, mark_line, read_events

LATE_COMMANDS_MAX = 10_000  # As many as a table has bettors. More is a flood.


@dataclass(frozen=True, slots=True)
class Wanted:
    """With no `round`, which is a number or an id, the latest that ended is wanted."""

    table: str | None = None
    round: str | None = None
    player: str | None = None

    def __str__(self) -> str:
        parts = {"round": self.round, "at table": self.table, "of player": self.player}
        named = [f"{words} {value}" for words, value in parts.items() if value is not None]
        return printable(" ".join(named if self.round else ["finished round", *named]))

    def fits(self, round_: RecordedRound) -> bool:
        named = self.round in (str(round_.number), round_.id) if self.round else round_.ended
        return bool(named) and (self.player is None or round_.has_player(self.player))


@dataclass(slots=True)
class FoundRound:
    round: RecordedRound
    tail: list[bytes] = field(default_factory=list)  # The rest of the command that ended it.
    late: list[Json] = field(default_factory=list)  # Players' commands that came after its end.
    _is_whole: bool = False

    def follow(self, event: Json, line: bytes) -> None:
        """Take a later event of the same table."""
        if not (self._is_whole or self.round.events[-1].get("end")) and "seq" in event:
            self._is_whole = bool(event.get("end") or event.get("command"))
            if not event.get("command"):
                self.tail.append(line)
        command = event.get("command") or {}
        is_late = command.get("round_id") == self.round.id and "player" in command
        if is_late and len(self.late) < LATE_COMMANDS_MAX:
            self.late.append(event)

    def verdict(self) -> Verdict:
        round_ = self.round
        mark = mark_line(round_.table, round_.events[0]["seq"], round_.config)
        return verify([mark, *round_.lines, *self.tail])


def find_round(lines: Iterable[NumberedLine], wanted: Wanted) -> FoundRound:
    gatherer = RoundGatherer(whole=True)
    found: FoundRound | None = None
    for event, line in read_events(lines):
        if wanted.table not in (None, event["table"]):
            continue
        if found and found.round.table == event["table"]:
            found.follow(event, line)
        for round_ in filter(wanted.fits, gatherer.take(event, line)):
            found = _better(found, round_, wanted)
    for round_ in filter(wanted.fits, gatherer.open.values()):
        found = _better(found, round_, wanted)
    if found is None:
        raise CannotRun(f"The record has no {wanted}.")
    return found


def _better(found: FoundRound | None, round_: RecordedRound, wanted: Wanted) -> FoundRound:
    if found is None:
        return FoundRound(round_)
    if wanted.round is None:
        return FoundRound(round_) if round_.time >= found.round.time else found
    first, second = printable(found.round.table), printable(round_.table)
    if found.round.table == round_.table:
        raise CannotRun(f"The record has {wanted} twice, or in pieces. Run: blackjack audit verify")
    raise CannotRun(f"Both {first} and {second} have a {wanted}. Choose one with --table.")
