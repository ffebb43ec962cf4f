"""Plays a recorded workload to one side through the broker, as cheaply as it can."""

import asyncio
import compileall
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from aiokafka import AIOKafkaProducer, TopicPartition

from blackjack_contracts._kafka.cluster import Cluster
from tests.benchmarks.workload import REPEATABLE, Phase, Step, steps_of
from tests.support.casino import Casino
from tests.support.releases import RELEASE_0_2_0, unpack
from tests.support.story import write_key_file
from tests.support.tools import ROOT, clean_environment, memory_of

PHASE_SECONDS_MAX = 300
TICK_SECONDS = 0.005

RELEASE = "0.2.0"  # The side that is the last release. Today's code is the side "service".


def launcher(side):
    """The words that start a side, in place of `blackjack`."""
    if side == "service":
        _compile(ROOT)
        return REPEATABLE
    if side == RELEASE:
        _compile(source := Path(_released_source().name))
        return ["env", f"PYTHONPATH={source}:{source}/services:{source}/contracts", *REPEATABLE]
    return [sys.executable, "-m", "tests.benchmarks.peers", side]


@cache
def _released_source():
    folder = tempfile.TemporaryDirectory()
    unpack(RELEASE_0_2_0, folder.name)
    return folder


@cache
def _compile(source):
    """Both releases run from bytecode, even where PYTHONDONTWRITEBYTECODE is set."""
    for folder in ("services", "contracts", "tests/benchmarks", "tests/support"):
        compileall.compile_dir(source / folder, quiet=1)


def cpu_seconds_of(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@asynccontextmanager
async def driving(bootstrap, side, phases, partitions):
    """Fresh topics, with the side started on them and its tables open."""
    with tempfile.TemporaryDirectory() as folder:
        recorded = Path(folder, "recorded")
        if "relay" in side:
            lines = {step.command: step.lines for step in steps_of(phases)}
            recorded.write_bytes(pickle.dumps((partitions, lines)))
        async with (
            Casino(bootstrap, Path(folder), partitions) as casino,
            AIOKafkaProducer(bootstrap_servers=bootstrap, max_batch_size=128_000) as producer,
            Cluster(casino.connection) as cluster,
        ):
            write_key_file(casino.key_file)
            casino.start(launcher=launcher(side), RECORDED=str(recorded))
            driver = Driver(casino, producer, cluster)
            await driver.flat_out(phases[:1])
            yield driver


class Driver:
    def __init__(self, casino, producer, cluster):
        self.casino, self._producer, self._cluster = casino, producer, cluster
        self._places = [TopicPartition(casino.topics.events, n) for n in range(casino.partitions)]
        self._events = Counter()  # Expected so far, by partition.

    @property
    def process(self):
        return self.casino.services[-1].process

    def memory(self, kind="VmRSS"):
        """In bytes."""
        return 1024 * memory_of(self.process.pid, kind)

    def cpu_seconds(self):
        return cpu_seconds_of(self.process)

    async def flat_out(self, phases):
        """Send each phase at once. Returns commands a second, to each last committed answer."""
        seconds = 0
        for phase in phases:
            batches = {number: self._fill(steps) for number, steps in phase.steps.items()}
            began = time.perf_counter()
            async with asyncio.timeout(PHASE_SECONDS_MAX):
                await asyncio.gather(*[self._send(phase, *each) for each in batches.items()])
                for number, steps in phase.steps.items():
                    await self._answered(number, steps)
            seconds += time.perf_counter() - began
        return sum(phase.commands for phase in phases) / seconds

    async def paced(self, phases, rate):
        """Send `rate` commands a second, whatever comes back. Returns each one's latency."""
        latencies = []
        async with self._cluster.reader(await self._cluster.ends(self._places)) as reader:
            await reader.poll(0.2)
            for phase in phases:
                awaited = {number: deque() for number in phase.steps}
                async with asyncio.timeout(PHASE_SECONDS_MAX), asyncio.TaskGroup() as tasks:
                    for number, steps in phase.steps.items():
                        share = rate * len(steps) / phase.commands
                        tasks.create_task(self._pace(phase, number, share, awaited[number]))
                    latencies += await _time_answers(reader, awaited, phase.commands)
        return latencies

    def prepare(self, table, commands):
        return self._fill(
            [Step(table.encode(), json.dumps(each).encode(), [], []) for each in commands]
        )

    async def last_answer(self, batches, id_):
        """Send prepared actions to the only partition, and return the answer to `id_`."""
        (place,), cause = self._places, f'"cause":"{id_}"'.encode()
        async with self._cluster.reader(await self._cluster.ends([place])) as reader:
            await self._send(Phase("actions"), 0, batches)
            async with asyncio.timeout(PHASE_SECONDS_MAX):
                while True:
                    for record in (await reader.poll(1)).get(place, ()):
                        if cause in record.value:
                            return json.loads(record.value)

    async def audit(self, phases):
        """A fast wrong answer fails."""
        run = await asyncio.to_thread(
            subprocess.run,
            [*REPEATABLE, "audit", "verify", "--json"],
            env=clean_environment(PYTHONPATH=str(ROOT), **self.casino.environment),
            capture_output=True,
        )
        events = json.loads(run.stdout)["counts"]["events"]
        if (run.returncode, events) != (0, sum(phase.events for phase in phases)):
            raise AssertionError(f"the audit failed: {run.stdout[:2000]}")

    def _fill(self, steps):
        batches = [self._producer.create_batch()]
        for key, command, headers, _ in steps:
            while not batches[-1].append(timestamp=None, key=key, value=command, headers=headers):
                batches.append(self._producer.create_batch())
        return batches

    async def _send(self, phase, number, batches):
        topic = self.casino.topics.of(phase.lane)
        for batch in batches:
            await (await self._producer.send_batch(batch, topic, partition=number))

    async def _answered(self, number, steps):
        """Wait until the partition's last event is the one expected, without reading the rest."""
        self._events[number] += sum(len(step.lines) for step in steps)
        place, wanted = self._places[number], _name(steps[-1].lines[-1])
        while True:
            end = (await self._cluster.ends([place]))[place]
            if end >= self._events[number]:
                tail = self._cluster.read(place, end - 2, end)
                if [_name(records[-1].value) async for records in tail][-1:] == [wanted]:
                    return
            if self.process.poll() is not None:
                raise AssertionError(self.casino.services[-1].log_file.read_text()[-3000:])
            await asyncio.sleep(2 * TICK_SECONDS)

    async def _pace(self, phase, number, rate, awaited):
        steps, began, done, events = phase.steps[number], time.perf_counter(), 0, 0
        while done < len(steps):
            await asyncio.sleep(TICK_SECONDS)
            now = time.perf_counter()
            if due := steps[done : int((now - began) * rate)]:
                for step in due:
                    events += len(step.lines)
                    awaited.append((events, now))
                await self._send(phase, number, self._fill(due))
                done += len(due)
        self._events[number] += events


async def _time_answers(reader, awaited, count):
    latencies, seen = [], Counter()
    while len(latencies) < count:
        for place, records in (await reader.poll(1)).items():
            now, queue = time.perf_counter(), awaited[place.partition]
            seen[place] += len(records)
            while queue and queue[0][0] <= seen[place]:
                latencies.append(now - queue.popleft()[1])
    return latencies


def _name(line):
    event = json.loads(line)
    return event["table"], event["seq"], event["type"], event["cause"]
