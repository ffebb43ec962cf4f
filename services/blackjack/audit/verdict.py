"""What an audit says: findings, notes on what it could not check, counts, and chain heads."""

from dataclasses import dataclass, field, fields
from typing import Literal, NamedTuple

import orjson

from blackjack.common.wording import printable

FORMAT_VERSION = 1  # The version of a verdict's JSON.
QUOTE_CHARS_MAX = 200  # A forged value may be any length.

Result = Literal["pass", "partial", "upgrade", "unreadable", "fail"]


@dataclass(frozen=True, slots=True)
class Remark:
    kind: str  # A stable code.
    detail: str  # A sentence, which may change.
    table: str | None = None
    round: int | None = None
    seq: int | None = None
    line: int | None = None

    @property
    def location(self) -> str:
        parts = {"table": self.table, "round": self.round, "seq": self.seq, "line": self.line}
        named = [f"{name} {value}" for name, value in parts.items() if value is not None]
        return printable(", ".join(named)) or "the record"

    def __str__(self) -> str:
        return f"{self.location}: {printable(self.detail)}"


@dataclass(frozen=True, slots=True)
class Note(Remark):
    """A remark that is no fault, such as something that the record leaves unproved."""


@dataclass(frozen=True, slots=True)
class Finding(Remark):
    """A fault in the record."""

    expected: object = None
    found: object = None

    def __str__(self) -> str:
        text = Remark.__str__(self)
        if self.expected is None and self.found is None:
            return text
        return f"{text}: expected {_quoted(self.expected)}, found {_quoted(self.found)}"


@dataclass(frozen=True, slots=True)
class Absence(Finding):
    """A finding that events are missing. A line that can't be read may be its only cause."""


@dataclass(frozen=True, slots=True, kw_only=True)
class LeftOut(Remark):
    """History that an extract leaves out. `VerdictBuilder` decides whether that is a fault."""

    last_time: int | None  # The time of the event before it, if there is one.
    next_time: int | None


@dataclass(frozen=True, slots=True, kw_only=True)
class SeedUse(Remark):
    """A round's seed. Only `VerdictBuilder`, which sees every table, can tell if it is new."""

    commitment: str
    time: int
    standing: str  # The field of `Counts` in which the round was counted, if any.


def brief(value: object) -> object:
    """Return the value as a finding holds it: a number, or short text."""
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    return text if len(text) <= QUOTE_CHARS_MAX else text[:QUOTE_CHARS_MAX] + "…"


def _quoted(value: object) -> str:
    if value is None or value == "":
        return "nothing"
    return str(value).lower() if isinstance(value, bool) else printable(str(value))


class Head(NamedTuple):
    """The hash of a table's event. Whoever keeps it can tell if the events up to it change."""

    table: str
    seq: int
    hash: str

    def __str__(self) -> str:
        return f"{printable(self.table)}:{self.seq}:{self.hash}"


@dataclass(slots=True)
class Counts:
    tables: int = 0
    events: int = 0
    replayed: int = 0  # Events that the engine gave again.
    seeds: int = 0  # Seeds that were checked against their commitment and their cards.
    unknown: int = 0  # Events that only a later release can verify.
    extracts: int = 0  # Places where a table's history is left out.
    repeated: int = 0  # Lines that were skipped, and are not among the events.
    timed: int = 0  # Expiries that have `queued`.
    untimed: int = 0
    scripted: int = 0  # Timed ones that a script sent early, with no sign that anyone was cut off.
    heads_confirmed: int = 0
    findings: int = 0

    # Every round is in exactly one of these. The first two are verified in full.
    settled: int = 0
    void: int = 0
    seedless: int = 0
    presumed: int = 0  # This is always 0, but it is a documented key of `verify --json`.
    unreplayed: int = 0
    faulty: int = 0
    open: int = 0

    def count(self, name: str, more: int = 1) -> None:
        setattr(self, name, getattr(self, name) + more)

    def add(self, other: "Counts") -> None:
        for name in (each.name for each in fields(self)):
            self.count(name, getattr(other, name))


@dataclass(slots=True)
class Verdict:
    counts: Counts = field(default_factory=Counts)
    heads: list[Head] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # Only the first few are kept.
    unreadable: Remark | None = None  # The note on the first line that is no JSON object in UTF-8.
    gaps_in_period: int = 0  # Places where rounds of the period may be missing.
    signed_log: str | None = None  # Which log the record was checked against, and how far.
    is_part_of_the_log: bool = False  # The record leaves out signed rounds, and says so.

    @property
    def result(self) -> Result:
        """The overall result. `partial` is an extract in which no fault was found."""
        if self.counts.findings:
            return "fail"
        if self.unreadable:
            return "unreadable"
        if self.counts.unknown:
            return "upgrade"
        return "partial" if self.counts.extracts or self.is_part_of_the_log else "pass"

    @property
    def exit_status(self) -> int:
        return {"fail": 1, "upgrade": 2, "unreadable": 2}.get(self.result, 0)

    @property
    def passed(self) -> bool:
        return self.result == "pass"
