"""Judges one table's commands, each with all its events.

A true command costs one replay: the engine gives the very bytes of the record, chain included.
Only when it doesn't are the events looked at one by one. If the two differ in more than values,
no state can be trusted, and the replay waits for the next round to open.
"""

from hashlib import sha256
from itertools import zip_longest

import orjson
from pydantic import ValidationError

from blackjack.audit.compare import FACTS, differences, gist
from blackjack.audit.findings import Findings
from blackjack.audit.inferred_rules import (
    is_flood_void,
    is_inferred,
    stated_config,
    unstated_config,
)
from blackjack.audit.replay import Replay, command_in
from blackjack.audit.rounds import Rounds
from blackjack.engine.chain import FORMAT_VERSION
from blackjack.engine.config import TableConfig
from blackjack.engine.event_data import Json
from blackjack.engine.state import NO_EVENT, TableState
from blackjack.log.events import flaw_in
from blackjack_contracts.commands import COMMAND_MODELS

_COMMAND_TYPES = tuple(COMMAND_MODELS)  # A forged type may be unhashable.


class Judge:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._counts = findings, findings.counts
        self._rounds = Rounds(findings)
        self._replay: Replay | None = None
        self._config: TableConfig | None = None
        self._time = 0
        self.head: str | None = NO_EVENT  # None where the last event is not in the record.

    def lose_the_thread(self) -> None:
        self._replay = None

    def finish(self) -> None:
        self._rounds.break_off(is_gap=False)

    def skip_ahead(self, config: TableConfig | None = None) -> None:
        """The record goes on after a gap, under `config` if it states one."""
        self._rounds.break_off(is_gap=True)
        self._replay, self._config, self.head = None, config, None

    def judge(self, events: list[Json], lines: list[bytes]) -> None:
        known = [event for event in events if event["type"] in FACTS]
        if len(known) < len(events):
            self._counts.unknown += len(events) - len(known)
            known = _with_command(known, events[0])
        expected = None
        if known and (replay := self._replay_for(known)):
            table = replay.table
            table.seq, table.head = events[0]["seq"] - 1, self.head or events[0].get("prev", "")
            config, table.time = table.config, self._time
            try:
                expected, expected_lines = replay.answer(known)
            except Exception:  # The events are at fault, and `_examine` says how.
                table.config = config
            else:
                if expected_lines == lines and known[0]["command"]["table"] == table.id:
                    self.head, self._time, self._config = table.head, table.time, table.config
                    self._counts.replayed += len(events)
                    self._rounds.take(events, table.config)
                    return
        self._examine(events, lines, known, expected)

    def _replay_for(self, known: list[Json]) -> Replay | None:
        first, replay = known[0], self._replay
        if replay is None and first["type"] == "table_opened" and (config := stated_config(first)):
            table, number = TableState(first["table"], config), known[-1].get("round")
            if first["seq"] > 1 and type(number) is int:
                table.rounds_opened = max(0, number - 1)
            self._replay = Replay(table, first["seq"])
        elif (
            replay and is_inferred(replay.table.config) and is_flood_void(replay.table.round, known)
        ):
            self._replay = None
        return self._replay

    def _examine(
        self, events: list[Json], lines: list[bytes], known: list[Json], expected: list[Json] | None
    ) -> None:
        findings, time = self._counts.findings, self._time
        sound = [self._check_form(*pair) for pair in zip(events, lines, strict=True)]
        if not all(sound):
            known = [e for e, ok in zip(events, sound, strict=True) if ok and e["type"] in FACTS]
            self._replay = None
        elif self._replay and known and not self._compare(known, expected, time):
            self._replay = None
        elif self._replay and not known:
            self._check_unanswered(events[0])
        if self._replay:
            self._counts.replayed += len(known)
            self._config = self._replay.table.config
            self._rounds.take(known, self._config)
        else:
            self._take_unreplayed(known)
        if self._replay is None or self._counts.findings > findings:
            self._take_up_the_thread(known)

    def _check_form(self, event: Json, line: bytes) -> bool:
        """Checks what needs no replay. False if the event is not fit to be read."""
        fault, head = self._findings.fault, self.head
        self.head = sha256(line).hexdigest()
        if head is not None and event.get("prev") != head:
            detail = "the chain is broken: prev is not the hash of the event before"
            fault("chain", event, detail, head, event.get("prev"))
        if flaw := flaw_in(event):
            fault("form", event, f"the event is malformed ({flaw})")
            return False
        if event["v"] != FORMAT_VERSION:
            fault("form", event, "this program can't read its version", FORMAT_VERSION, event["v"])
            return False
        if not _is_canonical(event, line):  # A repeated key could show two readers two payouts.
            fault("form", event, "the event is not in RFC 8785 form: it was edited or reformatted")
        if event["time"] < self._time:
            fault("time", event, "time goes back", f"at least {self._time}", event["time"])
        self._time = event["time"]
        return True

    def _compare(self, found: list[Json], expected: list[Json] | None, time: int) -> bool:
        """Reports each difference. False if the replay can't go on."""
        fault, command = self._findings.fault, found[0].get("command")
        if expected is None or command is None:
            fault("command", found[0], _why_unplayable(command))
            return False
        if command["table"] != found[0]["table"]:
            detail = "the command is another table's"
            fault("command", found[0], detail, found[0]["table"], command["table"])
        times = {found[0]["time"]} if found[0]["time"] < time else set()  # Those already named.
        for due, event in zip_longest(expected, found):
            if due is None or event is None or due["type"] != event["type"]:
                detail = f"the rules give another event after the command {command['id']}"
                place = event or {"round": found[-1].get("round"), "seq": found[-1]["seq"]}
                fault("event", place, detail, due and gist(due), event and gist(event))
                return False
            for difference in differences(due, event, command.get("reason")):
                if difference.field != "time":
                    self._findings.differs(event, difference)
                elif event["time"] not in times:
                    times.add(event["time"])
                    early = event is found[0] and due.get("by") == "expiry"
                    detail = "the window expired before its deadline" if early else _OTHER_TIME
                    fault("time", event, detail, due["time"], event["time"])
        return True

    def _check_unanswered(self, first: Json) -> None:
        if (command := first.get("command")) and command.get("type") in _COMMAND_TYPES:
            self._findings.fault("event", first, "the command has no answer", None, first["type"])

    def _take_unreplayed(self, known: list[Json]) -> None:
        for event in known:
            if event["type"] == "table_opened":
                self._config = stated_config(event)
                if self._config is None:
                    self._findings.fault("fact", event, "this program knows no such rules")
            if event["type"] == "round_opened" and event is not known[-1]:
                self._findings.fault("event", event, "a round's opening must end its command")
            self._rounds.take_unreplayed(event, self._config)

    def _take_up_the_thread(self, known: list[Json]) -> None:
        if not known or (opened := known[-1])["type"] != "round_opened":
            return
        if self._config is None:
            self._config = unstated_config(opened["rules_id"])
            if not self._config.rules:
                self._findings.note("rules_presumed", opened, _INFERRED)
        elif self._replay is None and opened["rules_id"] != self._config.rules_id:
            detail = "round_opened names other rules than the table's"
            self._findings.fault("fact", opened, detail, self._config.rules_id, opened["rules_id"])
        self._replay = Replay.after(opened, self._config)


_OTHER_TIME = "the event's time is not its command's"
_INFERRED = (
    "the record lacks this table's rules. Its rounds are replayed, but stake limits, refusals of "
    "bets, the number of decks, window lengths and surrender prices are taken on trust"
)


def _with_command(known: list[Json], first: Json) -> list[Json]:
    """A later version may begin a command's events with one of its own."""
    if known and known[0] is not first and "command" in first:
        return [known[0] | {"command": first["command"]}, *known[1:]]
    return known


def _is_canonical(event: Json, line: bytes) -> bool:
    try:
        return orjson.dumps(event, option=orjson.OPT_SORT_KEYS) == line
    except orjson.JSONEncodeError:
        return False


def _why_unplayable(command: Json | None) -> str:
    if command is None:
        return "no command caused this event"
    try:
        command_in(command)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, fault["loc"][1:]))
        return f"the command is not one that a table takes ({field[:80]}: {fault['msg'][:120]})"
    return "the command can't be played where it stands"
