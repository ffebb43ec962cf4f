"""A record's lines as events, and its events as rounds.

These readers check each event's form and no more. Whether it is true is for `verify` to say.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, ValidationError

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack.common.text import LINE_BYTES_MAX, NumberedLine
from blackjack.engine.event_data import Json
from blackjack_contracts.events import EVENT_MODELS, UnknownEvent
from blackjack_contracts.fields import Currency, Mode, Name, Whole

_CONFIG_FIELDS = ("mode", "currency", "rules")
_CHATTER = frozenset({"command_stale", "command_repeated", "table_shown"})


class ExtractMark(BaseModel):
    """Not an event: `export` puts it where it leaves history out, with the rules in force."""

    model_config = ConfigDict(strict=True)

    v: Literal[1]
    type: Literal["extract"]
    table: Name
    from_seq: Whole
    mode: Mode | None = None
    currency: Currency | None = None
    rules: Json | None = None


def mark_line(table: str, from_seq: int, config: Json | None) -> bytes:
    stated = {name: config[name] for name in _CONFIG_FIELDS} if config else {}
    mark = {"v": 1, "type": "extract", "table": table, "from_seq": from_seq} | stated
    return orjson.dumps(mark, option=orjson.OPT_SORT_KEYS)


def is_extract_mark(event: Json) -> bool:
    return event.get("type") == "extract" and "seq" not in event


def config_in(mark: Json) -> Json | None:
    return mark if all(mark.get(name) for name in _CONFIG_FIELDS) else None


def flaw_in(event: Json) -> str | None:
    """Why this is not an event of the contract, or None if it is one."""
    model = EVENT_MODELS.get(str(event.get("type")), UnknownEvent)
    try:
        (ExtractMark if is_extract_mark(event) else model).model_validate(event)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        return f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}"
    try:  # Rules are quoted and copied whole, unknown ones too, and writing has a limit of depth.
        orjson.dumps([event.get("rules")])
    except orjson.JSONEncodeError:
        return "rules: they are nested too deeply"
    return None


def parse_line(line: bytes) -> Json:
    """The line as a JSON object, or a ValueError that says why not."""
    if len(line) > LINE_BYTES_MAX:
        raise ValueError(f"it is over {LINE_BYTES_MAX} bytes long")
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        raise ValueError("it is not JSON in UTF-8") from None
    if type(event) is not dict:
        raise ValueError("it is not a JSON object")
    return event


def read_events(lines: Iterable[NumberedLine]) -> Iterator[tuple[Json, bytes]]:
    """Each event with its stored bytes. Extract marks come too: they have no `seq` or `time`."""
    for number, line in lines:
        try:
            event = parse_line(line)
            if flaw := flaw_in(event):
                raise ValueError(flaw)
        except ValueError as error:
            raise CannotRun(
                f"Line {number} of the record is not an event ({printable(str(error))}). "
                "To see all that is wrong with it, run: blackjack audit verify"
            ) from None
        yield event, line


@dataclass(slots=True)
class RecordedRound:
    """One round's events. In an extract, its first events and its rules may be missing."""

    table: str
    number: int
    id: str
    config: Json | None  # Its `mode`, `currency` and `rules`, from table_opened or an extract mark.
    events: list[Json] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)

    @property
    def opened(self) -> Json | None:
        return self.events[0] if self.events[0]["type"] == "round_opened" else None

    @property
    def ended(self) -> Json | None:
        return self.events[-1] if self.events[-1]["type"] == "round_ended" else None

    @property
    def time(self) -> int:
        """When it ended, which places it in a period. For an open round, its latest event."""
        return int(self.events[-1]["time"])

    def of(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]

    def has_player(self, player: str) -> bool:
        """Whether the player bet in it, or tried to."""
        return any(player_of(event) == player for event in self.events)


def player_of(event: Json) -> object:
    """Whom an event is about. A refusal names them only in its command."""
    return event.get("player") or (event.get("command") or {}).get("player")


class RoundGatherer:
    """Sorts events into rounds, holding one round for each table.

    Stale, repeated and show_table answers can flood a round and move no money, so they are kept
    only if `whole`.
    """

    def __init__(self, *, whole: bool = False) -> None:
        self.config: dict[str, Json] = {}
        self.open: dict[str, RecordedRound] = {}
        self._skipped = frozenset() if whole else _CHATTER

    def take(self, event: Json, line: bytes) -> list[RecordedRound]:
        """The rounds that this event finishes, or shows to be cut short."""
        kind, table = event["type"], event["table"]
        if is_extract_mark(event):
            if config_in(event):
                self.config[table] = event
            return []
        if kind == "table_opened":
            self.config[table] = event
        if event.get("round") is None or event.get("round_id") is None or kind in self._skipped:
            return []
        done = []
        round_ = self.open.get(table)
        if round_ is None or round_.id != event["round_id"]:
            done += [round_] if round_ else []
            round_ = RecordedRound(table, event["round"], event["round_id"], self.config.get(table))
            self.open[table] = round_
        round_.events.append(event)
        round_.lines.append(line)
        return [*done, self.open.pop(table)] if kind == "round_ended" else done


def read_rounds(lines: Iterable[NumberedLine], *, whole: bool = False) -> Iterator[RecordedRound]:
    """Each round as it ends, and then those that are still open."""
    gatherer = RoundGatherer(whole=whole)
    for event, line in read_events(lines):
        yield from gatherer.take(event, line)
    yield from gatherer.open.values()
