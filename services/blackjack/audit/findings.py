"""One table's findings and notes, each located by the event that it is about."""

from collections.abc import Iterable, Mapping
from typing import Any

from blackjack.audit.compare import Difference
from blackjack.audit.verdict import Absence, Counts, Finding, LeftOut, Note, Remark, SeedUse, brief
from blackjack.record.gate import TooNew

# An event, which may be malformed, or just the `round` and `seq` that a finding is about.
Located = Mapping[str, Any]


class Findings:
    def __init__(self, table: str, out: list[Remark], counts: Counts) -> None:
        self._table, self._out, self.counts = table, out, counts
        self.round_is_faulty = False
        # A round is opened by the command that ends the round before.
        self._opening_is_faulty = False
        self._before_gap: int | None = None  # The time of the last event before the latest gap.

    def begin_round(self) -> None:
        self.round_is_faulty, self._opening_is_faulty = self._opening_is_faulty, False

    def fault(self, kind: str, event: Located, detail: str, *compared: object) -> None:
        """Report a fault. `compared` is what was expected and what was found, if that applies."""
        self._add(Finding, kind, event, detail, compared)

    def absence(self, kind: str, event: Located, detail: str, *compared: object) -> None:
        """Report that events are missing. A line that could not be read may be the cause."""
        self._add(Absence, kind, event, detail, compared)

    def _add(
        self, form: type[Finding], kind: str, event: Located, detail: str, compared: Iterable[Any]
    ) -> None:
        self.counts.findings += 1
        if event.get("type") == "round_opened":
            self._opening_is_faulty = True
        else:
            self.round_is_faulty = True
        location = (self._table, *_location_of(event))
        self._out.append(form(kind, detail, *location, None, *map(brief, compared)))

    def differs(self, event: Located, difference: Difference) -> None:
        field, expected, found = difference
        self.fault("fact", event, f"{event['type']} has the wrong {brief(field)}", expected, found)

    def too_new(self, event: Located, error: TooNew) -> None:
        self.note("upgrade_needed", event, upgrade_advice(error))

    def note(self, kind: str, event: Located, detail: str) -> None:
        self._out.append(Note(kind, detail, self._table, *_location_of(event)))

    def gap(self, first: int, last: int, last_time: int | None, next_time: int | None) -> None:
        self.counts.extracts += 1
        self._before_gap = last_time
        detail = f"an extract: seq {first} to {last} are left out, and not checked"
        times = {"last_time": last_time, "next_time": next_time}
        self._out.append(LeftOut("extract", detail, self._table, seq=last + 1, **times))

    def cut_round(self, last: Located, detail: str) -> None:
        """Note a round that began in a gap. Its money is incomplete until its `last` event."""
        location = (self._table, *_location_of(last))
        times = {"last_time": self._before_gap, "next_time": last["time"]}
        self._out.append(LeftOut("unreplayed_round", detail, *location, **times))

    def seed(self, event: Located, commitment: str, standing: str) -> None:
        location, time = (self._table, *_location_of(event)), event["time"]
        self._out.append(
            SeedUse("seed", "", *location, commitment=commitment, time=time, standing=standing)
        )


def upgrade_advice(error: TooNew) -> str:
    return f"NOT verified from here on: {error.what} is from a later release, so upgrade blackjack"


def _location_of(event: Located) -> tuple[int | None, int | None]:
    round_, seq = event.get("round"), event.get("seq")
    return round_ if type(round_) is int else None, seq if type(seq) is int else None
