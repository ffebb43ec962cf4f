"""A recorded workload of both games, which can be played again at full speed.

Commands name their round's id, which truly depends on the clock. So every side of a benchmark
runs with `use_repeatable_rounds`, which does the same work without the clock in it. It also opens
tables with the first edition of the defaults, since earlier releases stop at a later one.
"""

import json
import sys
from collections import deque
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from blackjack.common.clock import wall_time
from blackjack.engine.inputs import CommandEnvelope
from blackjack.serve.runtime.intake import read_command
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import TOKEN_HEADER
from blackjack.serve.runtime.tables import Tables
from blackjack_contracts import partition_of
from tests.support.crowd import Crowd, lane_of
from tests.support.story import KEY

HOUR_MS = 3_600_000  # The workload brings its own expiries.
DAY_MS = 24 * HOUR_MS
RULES = {"live": {"bet_ms": HOUR_MS, "decision_ms": HOUR_MS}, "single": {"decision_ms": HOUR_MS}}
LIVE_EVERY = 20  # One table in twenty is live, and has twenty bettors: half of all players.

REPEATABLE = [sys.executable, "-m", "tests.benchmarks.repeatable"]

_true_commitment = Keyring.commitment_for


class _Place(NamedTuple):
    id: str
    rounds_opened: int
    head: str = "0" * 64
    time: int = 0


def use_repeatable_rounds():
    init = CommandEnvelope.__init__  # Its last argument is the edition. A wrapper would cost time.
    init.__defaults__ = (*init.__defaults__[:-1], 1)
    Keyring.commitment_for = lambda keyring, table, cause: _true_commitment(
        keyring, _Place(table.id, table.rounds_opened), cause
    )


class Step(NamedTuple):
    key: bytes
    command: bytes
    headers: list
    lines: list


@dataclass
class Phase:
    """Commands of one topic, so that their order is certain. One phase must end before the next."""

    lane: str
    steps: dict = field(default_factory=dict)  # By partition.

    @property
    def commands(self):
        return sum(map(len, self.steps.values()))

    @property
    def events(self):
        return sum(len(step.lines) for steps in self.steps.values() for step in steps)


def mixed_tables(count):
    return {f"table-{n}": "single" if n % LIVE_EVERY else "live" for n in range(count)}


def record(modes, rounds, *, partitions=1, bettors=LIVE_EVERY, at_once=None, days=1):
    """One phase that opens the tables, and then for each round its bets and its actions.

    With `at_once`, each round is played on only that many tables, the next ones in turn.
    The rounds are spread over so many `days`, from today.
    """
    use_repeatable_rounds()
    keyring, chance = Keyring(KEY), Random(2)
    tables, crowd = (
        Tables(keyring),
        Crowd(Random(1), modes, rounds=1e9, bettors=bettors, rules=RULES),
    )
    homes = {table: partition_of(table, partitions) for table in modes}
    waiting = {table: {"bets": deque(), "actions": deque()} for table in modes}

    def play(command):
        raw, table = json.dumps(command, separators=(",", ":")).encode(), command["table"]
        now = wall_time() + day * DAY_MS
        queued = now + HOUR_MS if command["type"] == "expire" else now
        answer = tables.handle(replace(read_command(raw), time=now, queued=queued))
        token = [(TOKEN_HEADER, keyring.expiry_token(raw))] if command["type"] == "expire" else []
        for event in answer.events:
            for reaction in crowd.react(event):
                waiting[table][lane_of(reaction)].append(reaction)
        return Step(table.encode(), raw, token, answer.lines)

    def spread(lane, commands_by_table):
        """Each table's commands are spread over the whole phase, so that the load is even."""
        placed = []
        for commands in commands_by_table:
            steps, start = [], chance.random()
            while commands:
                steps.append(play(commands.popleft()))
            placed += [((index + start) / len(steps), step) for index, step in enumerate(steps)]
        phase = Phase(lane)
        for _, step in sorted(placed, key=lambda each: each[0]):
            phase.steps.setdefault(homes[step.key.decode()], []).append(step)
        return phase

    def bets_of(table):
        bets, waiting[table]["bets"] = waiting[table]["bets"], deque()
        if modes[table] == "live":
            round_id = bets[0]["round_id"]
            bets.append({"type": "expire", "id": f"expire-{round_id}-1", "table": table})
            bets[-1] |= {"round_id": round_id, "window": 1}
        return bets

    day = 0
    phases, turn = [spread("control", [deque(crowd.opening())])], deque(modes)
    for number in range(rounds):
        day = number * days // rounds
        playing = list(turn)[:at_once]
        turn.rotate(-len(playing))
        phases.append(spread("bets", [bets_of(table) for table in playing]))
        phases.append(spread("actions", [waiting[table]["actions"] for table in playing]))
    return phases


def steps_of(phases):
    return [step for phase in phases for steps in phase.steps.values() for step in steps]
