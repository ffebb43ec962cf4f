"""One seed drives players, networks, clocks and crashes, through the real runtime and engine.

Only Kafka is a model (see `log`).
"""

import json
import random
from collections import Counter

from aiokafka import TopicPartition

from blackjack.common.errors import CannotRun
from blackjack_contracts import partition_of
from tests.simulator.faults import FAULTS, INEXACT, follow_the_runbook
from tests.simulator.gateway import Gateway
from tests.simulator.log import Fenced, Log
from tests.simulator.process import KEYRINGS, TOPICS, Process
from tests.support.crowd import Crowd, lane_of
from tests.support.modern_crowd import ModernCrowd, PacedCrowd

RULES = {"live": {"bet_ms": 2000, "decision_ms": 3000}, "single": {"decision_ms": 3000}}
STEPS_MAX = 20_000  # After the faults stop.
RETRY_SECONDS = 8
PACE_MS_MAX = 20_000  # A longer wait for `not_before` means that the clock was set back.


class World:
    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.partitions = chance.randint(1, 3)
        self.snapshot_every = chance.choice((1, 20, 10_000))
        self.fault_rate = chance.choice((0.02, 0.1, 0.25))
        # In half the worlds nothing excuses a command that is skipped, or answered twice.
        self.possible = [each for each in FAULTS if seed % 2 or each not in INEXACT]
        modes = {"roma": "live", "solo": "single", "terzo": chance.choice(("live", "single"))}
        is_modern = seed % 4 < 3
        self.gateway = Gateway(self, chance.choice((0, 0.15)) if is_modern else 0)
        self.crowd = (PacedCrowd, PacedCrowd, ModernCrowd, Crowd)[seed % 4](
            chance,
            modes,
            rounds=2,
            bettors=chance.randint(1, 4),
            silence=chance.choice((0, 0.2)),
            mischief=chance.choice((0.05, 0.3)),
            rules=RULES,
        )
        self.log = Log()
        self.now, self.skew = 0.0, 1_800_000_000_000
        self.owners, self.zombies = {}, []
        self.sent, self.in_flight, self.unanswered = {}, [], {}
        self.lines, self.dead_letters = [], []
        self.faults = Counter()
        self.shown = []  # The events of every batch, committed or not, as a cheat could read them.
        self.was_cut = set()  # Partitions that the service may refuse.
        self.read_to = Counter()
        self._windows = {}  # When each became visible, and its length.
        self._not_before = {}  # By round.

    @property
    def wall(self):
        return int(self.now * 1000) + self.skew

    def run(self):
        self.send(self.crowd.opening())
        for _ in range(self.random.randint(30, 200)):
            self._step(faulty=True)
        self._end_the_faults()
        for _ in range(STEPS_MAX):
            if (
                self.crowd.is_done
                and not (self.unanswered or self.gateway.held)
                and self._is_quiet()
            ):
                self._read_events()  # A last restore may have written some.
                return self
            self._step(faulty=False)
        raise AssertionError("a table is stuck")

    def _step(self, faulty):
        chance = self.random
        self.now += chance.choice((0.01, 0.1, 0.1, 1.0))
        if faulty and chance.random() < self.fault_rate:
            fault = chance.choice(self.possible)
            self.faults[fault.__name__] += 1
            fault(self, chance.randrange(self.partitions))
        if not self.log.is_up:
            if chance.random() < 0.2:
                self.log.is_up, self.log.up_since = True, self.now
            return
        self.deliver(faulty)
        for number in range(self.partitions):
            self.serve(self.owner(number))
        self._read_events()

    def owner(self, number):
        if number not in self.owners:
            self.start(number, self.random.choice(KEYRINGS))
        return self.owners[number]

    def start(self, number, keyring, **more):
        self.owners.pop(number, None)
        while True:
            try:
                self.owners[number] = Process(self, number, keyring, **more)
                return
            except CannotRun as refusal:
                follow_the_runbook(self, number, str(refusal))

    def serve(self, process):
        try:
            process.commit_what_hangs()
            process.commit(process.poll())
        except Fenced:
            self.faults["fenced"] += 1
            if self.owners.get(process.number) is process:
                del self.owners[process.number]

    def send(self, commands):
        for command in commands:
            self.sent[command["id"]] = command
            self.gateway.take(command)
            if command["id"] not in self.gateway.mangled:
                self.unanswered[command["id"]] = self.now
            self.in_flight.append(command)

    def deliver(self, faulty):
        """The network delays, reorders, loses and doubles, and some gateways misplace."""
        chance = self.random
        overdue = [id_ for id_, at in self.unanswered.items() if at + RETRY_SECONDS < self.now]
        self.send([self.sent[id_] for id_ in overdue])
        self.send(list(self.gateway.withdrawals()))
        chance.shuffle(self.in_flight)
        flying, self.in_flight = self.in_flight, []
        for command in flying:
            luck = chance.random() if faulty else 1
            if luck < 0.3:
                self.in_flight.append(command)  # Late, or below 0.1 both now and late.
            if luck < 0.1 or luck >= 0.33:
                number = partition_of(command["table"], self.partitions)
                if chance.random() < 0.1:
                    number = chance.randrange(self.partitions)
                value = self.gateway.mangled.get(command["id"], json.dumps(command).encode())
                self.log.append(
                    TopicPartition(TOPICS.of(lane_of(command)), number), value, self.wall
                )

    def _read_events(self):
        for number in range(self.partitions):
            for record in self._news(TOPICS.dead_letters, number):
                self.dead_letters.append(json.loads(record.value))
                self.gateway.read(record.value, is_event=False)
            for record in self._news(TOPICS.events, number):
                self.lines.append(record.value)
                self.gateway.read(record.value, is_event=True)
                event = json.loads(record.value)
                self.unanswered.pop(event["cause"], None)
                self.send([*self.crowd.react(event), *self.gateway.late_bets(event)])
                self._operate(event)
                self._lift_a_long_wait(event)

    def _news(self, topic, number):
        place = TopicPartition(topic, number)
        start, self.read_to[place] = self.read_to[place], self.log.stable(place)
        return self.log.between(place, start, self.read_to[place])

    def _operate(self, event):
        """The operator brings a halted table back, one way or the other."""
        if event["type"] != "table_halted":
            return
        table, id_ = event["table"], f"mend-{event['table']}-{event['seq']}"
        if self.random.random() < 0.5 and "round_id" in event:
            mend = {"type": "void_round", "round_id": event["round_id"]}
        else:
            mend = {"type": "open_table", "mode": self.crowd.modes[table], "currency": "EUR"}
        self.send([mend | {"id": id_, "table": table}])

    def _lift_a_long_wait(self, event):
        if "not_before" in event:
            self._not_before[event["round_id"]] = event["not_before"]
        is_early = event.get("reason") == "too_soon"
        if is_early and self._not_before[event["round_id"]] > self.wall + PACE_MS_MAX:
            lift = {"type": "set_rules", "id": f"lift-{event['cause']}", "unset": ["min_round_ms"]}
            self.send([lift | {"table": event["table"]}])

    def _end_the_faults(self):
        self.log.is_up, self.log.up_since = True, self.now
        for number, owner in list(self.owners.items()):
            if owner.partition.config.keyring not in KEYRINGS:
                del self.owners[number]

    def _is_quiet(self):
        return not self.in_flight and all(
            position == len(self.log.records[place]) and owner.partition.timers.next_due() is None
            for owner in map(self.owner, range(self.partitions))
            for place, position in owner.positions.items()
        )

    def note_windows(self, events):
        for event in events:
            if event["type"] == "window_opened":
                length = (event["deadline"] - event["time"]) / 1000
                self._windows[event["round_id"], event["window"]] = (self.now, length)

    def check_window_had_its_time(self, expire, restored_at):
        visible_at, length = self._windows[expire["round_id"], expire["window"]]
        began = max(visible_at, restored_at, self.log.up_since)
        assert self.now >= began + length - 1e-6, f"{expire} cost a player some of the window"
