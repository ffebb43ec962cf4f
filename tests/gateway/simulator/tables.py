"""The real runtime and engine, behind a model of Kafka that loses, copies and delays commands."""

import asyncio
import json
import random
from collections import deque
from contextlib import suppress

from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import LANES, Partition, PartitionConfig
from blackjack_contracts import Topics, lane_of
from blackjack_contracts.client.transport import Received
from tests.simulator.log import Record

ACCEPTANCES = ("bet_placed", "action_taken")
_RANKS = "4555666688AT"  # These are often doubled, split and insured.


class _RichShoes(Keyring):
    def shoe(self, round_, decks):
        return [f"{rank}S" for rank in random.Random(round_.id).choices(_RANKS, k=200)]


class Log(list):
    """A topic that its readers can wait for."""

    def __init__(self):
        super().__init__()
        self._grew = asyncio.Event()

    def add(self, values):
        self.extend(values)
        self._grew.set()
        self._grew.clear()

    async def wait_past(self, offset, seconds=None):
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while len(self) <= offset:
                    await self._grew.wait()


class Tables:
    def __init__(self, world):
        self._world, self._chance = world, world.chance
        self.lines, self.letters = Log(), Log()
        self.events, self.sent, self.committed, self.open_rounds = [], [], {}, {}
        self.in_flight = 0
        self._partition = Partition(0, PartitionConfig(Topics(), 1, _RichShoes(bytes(32))))
        self._waiting, self._has_work = {lane: deque() for lane in LANES}, asyncio.Event()
        self._doomed, self._windows = {}, {}

    @property
    def is_idle(self):
        return not (self.in_flight or any(self._waiting.values()))

    def send(self, command):
        """Take a gateway's command. A doomed one is lost however often it is sent."""
        world, chance = self._world, self._chance
        self.sent.append(json.loads(command.to_json()))
        if command.id not in self._doomed:
            self._doomed[command.id] = world.strikes("command doomed", "kafka", 0.5)
        if (self._doomed[command.id] and world.is_faulty) or world.strikes("command lost", "kafka"):
            return
        for _ in range(1 + world.strikes("command copied", "kafka")):
            is_late = world.strikes("command late", "kafka")
            seconds = chance.uniform(1, 15) if is_late else world.pause()
            self.in_flight += 1
            world.outside.spawn(self._arrive(command, seconds))

    def put(self, command):
        self._append(lane_of(command), command.to_json())

    async def run(self):
        world, partition, loop = self._world, self._partition, asyncio.get_running_loop()
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(partition.timers.next_due()):
                    await self._has_work.wait()
            await asyncio.sleep(world.pause())
            await world.until_over("tables stalled")
            self._has_work.clear()
            batch = partition.process(self._waiting, world.now())
            partition.add_expiries(batch, loop.time(), 0)
            partition.committed(batch, loop.time())
            for expiry in batch.expiries:
                lane = "bets" if expiry.topic == Topics().bets else "actions"
                self._append(lane, expiry.value, expiry.headers)
            lines = batch.lines
            for line in lines:
                self._note(json.loads(line))
            self.lines.add(lines)
            self.letters.add(letter.model_dump_json().encode() for letter in batch.dead_letters)

    async def _arrive(self, command, seconds):
        """An action for a window that is yet to open is delayed until then, the worst moment."""
        await asyncio.sleep(seconds)
        while hasattr(command, "window") and self._is_early(command):
            await self.lines.wait_past(len(self.lines))
        self.in_flight -= 1
        self.put(command)

    def _is_early(self, action):
        is_open = self.open_rounds.get(action.table) == action.round_id
        return is_open and 0 < self._windows.get(action.round_id, 0) < action.window

    def _append(self, lane, value, headers=()):
        self._waiting[lane].append(Record(0, self._world.now(), value, headers))
        self._has_work.set()

    def _note(self, event):
        self.events.append(event)
        if event["type"] in ACCEPTANCES:
            self.committed[event["cause"]] = self._world.now()
        elif event["type"] == "window_opened":
            self._windows[event["round_id"]] = event["window"]
        elif event["type"] == "round_opened":
            self.open_rounds[event["table"]] = event["round_id"]
        elif event["type"] == "round_ended":
            del self.open_rounds[event["table"]]


class Transport:
    """A replica's connection to those tables."""

    def __init__(self, tables, replica):
        self._tables, self._replica = tables, replica

    async def open(self, _start, reads_all):
        self._offset = len(self._tables.letters)

    async def send(self, command, _traceparent):
        await self._replica.step("before sending")
        self._tables.send(command)
        await self._replica.step("after sending")

    async def receive(self):
        letters, start = self._tables.letters, self._offset
        await letters.wait_past(start)
        self._offset = len(letters)
        return [Received(False, 0, at, letters[at]) for at in range(start, self._offset)]

    async def close(self):
        pass
