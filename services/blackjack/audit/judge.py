"""The judge of one table's commands, each with all its events.

An honest command costs one replay: the engine gives the very bytes of the record, chain included.
Only if it doesn't are the events examined one by one. If the two differ in more than values, no
state can be trusted, and the replay is suspended until the next round opens.

From a table's first command that needs a later release, only its chain is checked.
"""

from collections.abc import Mapping
from hashlib import sha256
from itertools import zip_longest
from typing import assert_never, cast

from pydantic import ValidationError

from blackjack.audit.compare import differences, gist
from blackjack.audit.event_types import OUTSIDE_LIFECYCLE
from blackjack.audit.findings import Findings
from blackjack.audit.replay import Replay
from blackjack.audit.rounds import Rounds
from blackjack.audit.stated_rules import config_before, config_with, default_configs, stated_config
from blackjack.audit.timing import Timing
from blackjack.engine.config import TableConfig
from blackjack.engine.state import NO_EVENT, TableState
from blackjack.record.gate import TooNew, flaw_in, typed
from blackjack_contracts.commands import COMMAND
from blackjack_contracts.event_data import StoredEvent
from blackjack_contracts.fields import Json


class Judge:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._counts = findings, findings.counts
        self._rounds, self._timing = Rounds(findings), Timing(findings)
        self._replay: Replay | None = None
        self._config: TableConfig | None = None
        # These rules apply once the open round ends.
        self._next_rules: Mapping[str, object] | None = None
        self.time = 0
        self.is_too_new = False
        self.head: str | None = NO_EVENT  # It is None if the record lacks the last event.

    def suspend_replay(self) -> None:
        self._replay = None

    def lose_events(self) -> None:
        self._replay = self.head = None
        self._rounds.lose_events()

    def go_back(self) -> None:
        """Start afresh where `seq` goes back, since the events before may have been aborted."""
        self._replay, self.head, self.time = None, None, 0
        self._rounds, self._timing = Rounds(self._findings), Timing(self._findings)

    def finish(self) -> None:
        self._timing.break_off()
        self._rounds.break_off(is_gap=False)

    def skip_ahead(self, config: TableConfig | None = None) -> None:
        """Go on after a gap, under `config` if the gap marker states one."""
        self._timing.break_off()
        self._rounds.break_off(is_gap=True)
        self._replay, self._config, self._next_rules, self.head = None, config, None, None

    def give_up(self, event: Json, error: TooNew) -> None:
        """Stop replaying at an event from a later release. The open round gets no verdict."""
        if not self.is_too_new:
            self._findings.too_new(event, error)
        self.is_too_new, self._replay, self._rounds = True, None, Rounds(self._findings)
        self._timing = Timing(self._findings)

    def judge(self, events: list[Json], lines: list[bytes]) -> None:
        expected = None
        if not self.is_too_new and (replay := self._replay_for(events)):
            table = replay.table
            table.seq, table.head = events[0]["seq"] - 1, self.head or events[0].get("prev", "")
            config, table.time = table.config, self.time
            try:
                expected, expected_lines = replay.answer(events)
            except Exception:  # The events are at fault, and `_examine` says how.
                table.config = config
            else:
                if expected_lines == lines and events[0]["command"]["table"] == table.id:
                    self.head, self.time = table.head, table.time
                    self._take_replayed(events, table)
                    return
        flaws = [self._flaw_in(event) for event in events]
        if self.is_too_new:
            self._counts.unknown += len(events)
            for event, line in zip(events, lines, strict=True):
                self._check_link(event, line)
        else:
            self._examine(events, lines, flaws, expected)

    def _flaw_in(self, event: Json) -> str | None:
        try:
            return None if self.is_too_new else flaw_in(event)
        except TooNew as error:
            self.give_up(event, error)
            return None

    def _replay_for(self, events: list[Json]) -> Replay | None:
        first, replay = events[0], self._replay
        if (
            replay is None
            and first["type"] == "table_opened"
            and (config := _opening_config(first))
        ):
            table, number = TableState(first["table"], config), events[-1].get("round")
            if first["seq"] > 1 and type(number) is int:
                table.rounds_opened = max(0, number - 1)
            self._replay = Replay(table, first["seq"])
        elif replay and not replay.table.config.currency and not replay.learn_the_currency(first):
            self._replay = None
        return self._replay

    def _examine(
        self,
        events: list[Json],
        lines: list[bytes],
        flaws: list[str | None],
        expected: list[Json] | None,
    ) -> None:
        findings, time = self._counts.findings, self.time
        for each in zip(events, lines, flaws, strict=True):
            self._check_form(*each)
        sound = [typed(event) for event, flaw in zip(events, flaws, strict=True) if not flaw]
        if any(flaws) or (self._replay and not self._compare(events, expected, time)):
            self._replay = None
        if self._replay:
            self._take_replayed(events, self._replay.table)
        else:
            self._take_unreplayed(sound)
        if self._replay is None or self._counts.findings > findings:
            self._resume_replay(sound)

    def _check_link(self, event: Json, line: bytes) -> None:
        head, self.head = self.head, sha256(line).hexdigest()
        if head is not None and event.get("prev") != head:
            detail = "the chain is broken: prev is not the hash of the event before"
            self._findings.fault("chain", event, detail, head, event.get("prev"))

    def _check_form(self, event: Json, line: bytes, flaw: str | None) -> None:
        """Check the chain, the form and the time, which need no replay."""
        self._check_link(event, line)
        fault = self._findings.fault
        if flaw:
            fault("form", event, f"the event is malformed ({flaw})")
            return
        if event["time"] < self.time:
            fault("time", event, "time goes back", f"at least {self.time}", event["time"])
        self.time = event["time"]

    def _compare(self, found: list[Json], expected: list[Json] | None, time: int) -> bool:
        """Report each difference, and return whether the replay can go on."""
        fault, command = self._findings.fault, found[0].get("command")
        if expected is None or command is None:
            fault("command", found[0], _why_unplayable(command))
            return False
        if command["table"] != found[0]["table"]:
            detail = "the command names another table"
            fault("command", found[0], detail, found[0]["table"], command["table"])
        # A wrong time is reported once, so this has those that already were.
        times = {found[0]["time"]} if found[0]["time"] < time else set()
        for due, event in zip_longest(expected, found):
            if due is None or event is None or due["type"] != event["type"]:
                detail = f"the rules give another event after the command {command['id']}"
                location = event or {"round": found[-1].get("round"), "seq": found[-1]["seq"]}
                fault("event", location, detail, due and gist(due), event and gist(event))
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

    def _take_replayed(self, events: list[Json], table: TableState) -> None:
        """Take a replayed command. A round that ends in it is proved under that round's rules."""
        sound = cast("list[StoredEvent]", events)  # The engine or the gate has vouched for them.
        self._counts.replayed += len(sound)
        self._timing.take(sound)
        self._rounds.take(sound, self._config)
        self._config = table.config
        self._next_rules = table.next_config.rules if table.next_config else None

    def _take_unreplayed(self, events: list[StoredEvent]) -> None:
        if events:
            self._timing.take(events)
        for event in events:
            config = self._config  # A round that ends here was played under the old rules.
            self._follow_the_rules(event)
            if event["type"] == "round_opened" and event is not events[-1]:
                self._findings.fault("event", event, "a round's opening must end its command")
            self._rounds.take_unreplayed(event, config)

    def _follow_the_rules(self, event: StoredEvent) -> None:
        """Keep track of the table's rules while there is no replay to do it."""
        match event["type"]:
            case "table_opened":
                self._config = stated_config(event)
                if self._config is None:
                    self._findings.fault("fact", event, "no table can have these rules")
            case "table_shown":
                if self._config is None:
                    self._config, self._next_rules = stated_config(event), event.get("next_rules")
            case "rules_changed":
                self._next_rules = event["rules"]
            case "round_ended":
                if rules := self._next_rules:
                    self._config, self._next_rules = config_with(rules, self._config), None
            case "table_closing" | "table_closed" | "table_halted" | "table_resumed":
                pass
            case _ if event["type"] == "round_opened" or event["type"] in OUTSIDE_LIFECYCLE:
                pass
            case _:
                assert_never(event)

    def _resume_replay(self, events: list[StoredEvent]) -> None:
        opened = events[-1] if events else None
        if opened is None or opened["type"] != "round_opened":
            return
        if self._config is None:
            self._config = default_configs().get(opened["rules_id"])
        elif self._replay is None and opened["rules_id"] != self._config.rules_id:
            detail = "round_opened names other rules than the table's"
            self._findings.fault("fact", opened, detail, self._config.rules_id, opened["rules_id"])
        self._replay = Replay.after(opened, self._config) if self._config else None


_OTHER_TIME = "the event's time differs from its command's time"


def _opening_config(opened: Json) -> TableConfig | None:
    return config_before(opened) if opened["seq"] > 1 else stated_config(opened)


def _why_unplayable(command: Json | None) -> str:
    if command is None:
        return "no command caused this event"
    try:
        COMMAND.validate_python(command)
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, fault["loc"][1:]))
        return f"the command is not one that a table takes ({field[:80]}: {fault['msg'][:120]})"
    return "the command can't be replayed at this point in the record"
