"""Real faults under play: three `serve` processes, a broker of their own, and a crowd."""

import asyncio
import json
import math
import signal
from collections import Counter
from random import Random

from tests.support.casino import Casino
from tests.support.crowd import Crowd
from tests.support.judge import check_no_secret, judge

TABLES = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(4)}
RULES = {"live": {"bet_ms": 500, "decision_ms": 1000}, "single": {"decision_ms": 1000}}
SESSION_SECONDS = 3
FLAGS = ("--session-timeout-ms", SESSION_SECONDS * 1000, "--snapshot-every", 200)


class Storm:
    def __init__(self, kafka, casino, client, random):
        self.kafka, self.casino, self.client, self.random = kafka, casino, client, random
        self.services = [casino.start(*FLAGS) for _ in range(3)]

    async def every_table_plays(self):
        """No table is stuck: each ends another round."""
        played = self.client.crowd.played
        before = played.copy()

        def all_have_played():
            for service in self.services:
                assert service.process.poll() is None, service.logs()[-1]
            return all(played[table] > before[table] for table in TABLES)

        await self.client.until(all_have_played, 120)

    def replace(self, service):
        self.services[self.services.index(service)] = self.casino.start(*FLAGS)

    async def an_owner(self):
        def owns(service):
            gone = len(service.logs("partition_released")) + len(service.logs("partition_failed"))
            return len(service.logs("partition_assigned")) > gone

        return self.random.choice(
            await self.client.until(lambda: list(filter(owns, self.services)))
        )

    async def sigkill(self):
        service = await self.an_owner()
        service.kill()
        self.replace(service)

    async def sigterm(self):
        service = await self.an_owner()
        assert await service.stop() == 0
        self.replace(service)

    async def sigstop(self):
        """Pause an owner until others have taken its tables and played on, then wake it."""
        service = await self.an_owner()
        service.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(SESSION_SECONDS)
        await self.every_table_plays()
        service.process.send_signal(signal.SIGCONT)

    async def broker_killed(self):
        await asyncio.gather(*[service.ready() for service in self.services])
        self.kafka.kill()
        await asyncio.to_thread(self.kafka.start)

    async def failed_send(self):
        def failures():
            return sum(len(service.logs("partition_failed")) for service in self.services)

        events, before = self.casino.topics.events, failures()
        await self.casino.reconfigure(events, max_message_bytes=100)
        await self.client.until(lambda: failures() > before)
        await self.casino.reconfigure(events)

    async def snapshots_deleted(self):
        for service in self.services:
            service.kill()
        await self.casino.delete_snapshots()
        for service in list(self.services):
            self.replace(service)


FAULTS = ("sigkill", "sigterm", "sigstop", "broker_killed", "failed_send", "snapshots_deleted")


async def weather(kafka, folder, faults, seed=0, report=lambda _: None):
    """Play through `faults`, then judge all that was left. Returns some counts."""
    random = Random(seed)
    crowd = Crowd(random, TABLES, rounds=math.inf, silence=0.05, mischief=0.05, rules=RULES)
    async with Casino(kafka.address, folder) as casino, casino.client() as client:
        storm = Storm(kafka, casino, client, random)
        await client.start_playing(crowd)
        await storm.every_table_plays()
        for fault in faults:
            report(fault)
            await asyncio.sleep(random.random())
            await getattr(storm, fault)()
            await storm.every_table_plays()
        crowd.rounds = 0
        await client.finish_playing()
        assert [await (await service.ready()).stop() for service in storm.services] == [0, 0, 0]
        await _judge_all(casino, client)
    return Counter(faults) + Counter(events=len(client.lines), rounds=crowd.played.total())


async def _judge_all(casino, client):
    topics = casino.topics
    lines = [record.value for record in await casino.read(topics.events)]
    assert set(client.lines) <= set(lines), "a reader saw an event that is now gone"
    judge(client.sent.values(), lines, client.dead_letters)
    assert client.dead_letters == client.of("table_halted") == []
    audit = await casino.blackjack("audit", "verify", timeout=600)
    assert audit.returncode == 0, audit.stdout + audit.stderr

    texts = [service.log_file.read_bytes() for service in casino.services]
    for topic in (*topics.commands, topics.dead_letters, topics.snapshots):
        records = await casino.read(topic, isolation_level="read_uncommitted")
        texts.append(b"\n".join(record.value + repr(record.headers).encode() for record in records))
    assert texts[-1], "no snapshot was searched"
    keys = json.loads(casino.key_file.read_text())["keys"].values()
    check_no_secret([bytes.fromhex(key) for key in keys], lines, *texts)
