"""Real faults under play: three brokers, three `serve` processes, and a crowd."""

import asyncio
import itertools
import json
import math
import signal
from collections import Counter
from random import Random

from aiokafka import TopicPartition

from blackjack.serve.writer import group_of, transactional_id
from tests.support.brokers import GROUP_OFFSETS
from tests.support.casino import Casino
from tests.support.crowd import Crowd
from tests.support.held_commit import HOLDING, held_commit
from tests.support.judge import check_no_secret, judge

TABLES = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(4)}
RULES = {"live": {"bet_ms": 500, "decision_ms": 1000}, "single": {"decision_ms": 1000}}
SESSION_SECONDS = 3
FLAGS = ("--session-timeout-ms", SESSION_SECONDS * 1000, "--snapshot-every", 200)
MARKER_LOSSES = (["events"], ["offsets"], ["events", "snapshots"], ["events", "offsets"])
REPAIRS = ("marker_lost", "transaction_hanging", "offsets_repaired", "snapshot_unusable")


class Storm:
    def __init__(self, brokers, casino, client, random):
        self.brokers, self.casino, self.client, self.random = brokers, casino, client, random
        self.services = [casino.start(*FLAGS, launcher=HOLDING) for _ in range(3)]
        self.marker_losses = itertools.cycle(MARKER_LOSSES)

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
        self.services[self.services.index(service)] = self.casino.start(*FLAGS, launcher=HOLDING)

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

    def a_partition(self):
        return self.random.randrange(self.casino.partitions)

    async def a_leader(self):
        topics = self.casino.topics
        topic = self.random.choice((topics.events, topics.bets, topics.actions))
        return await self.brokers.leader_of(TopicPartition(topic, self.a_partition()))

    async def a_coordinator(self):
        connection = self.casino.connection
        if self.random.random() < 0.5:
            return await self.brokers.coordinator_of(group=group_of(connection))
        writer = transactional_id(connection, self.a_partition())
        return await self.brokers.coordinator_of(transactional_id=writer)

    async def without(self, harm, node):
        """Every table must play on before the broker is back."""
        await asyncio.gather(*[service.ready() for service in self.services])
        await harm(node)
        await self.every_table_plays()
        await self.every_table_plays()  # The first rounds may have ended just before.

    async def leader_killed(self):
        await self.without(self.brokers.kill, await self.a_leader())

    async def leader_hung(self):
        await self.without(self.brokers.hang, await self.a_leader())

    async def coordinator_killed(self):
        await self.without(self.brokers.kill, await self.a_coordinator())

    async def coordinator_hung(self):
        await self.without(self.brokers.hang, await self.a_coordinator())

    async def brokers_rolled(self):
        for node in self.random.sample((1, 2, 3), 3):
            await self.without(self.brokers.stop, node)
            await self.brokers.revive()

    async def quorum_lost(self):
        await asyncio.gather(*[service.ready() for service in self.services])
        await self.brokers.kill(*self.random.sample((1, 2, 3), 2))
        await asyncio.sleep(5)

    async def too_few_in_sync(self):
        events = self.casino.topics.events
        await self.casino.reconfigure(events, min_insync_replicas=3)
        await self.brokers.stop(self.random.choice((1, 2, 3)))
        await asyncio.sleep(5)
        await self.brokers.revive()
        await self.casino.reconfigure(events)

    async def marker_lost(self):
        """Some of a transaction's partitions have one replica, which is down at the commit."""
        number, topics, node = self.a_partition(), self.casino.topics, self.random.choice((1, 2, 3))
        events, snapshots = (TopicPartition(t, number) for t in (topics.events, topics.snapshots))
        named = {"events": events, "snapshots": snapshots, "offsets": GROUP_OFFSETS}
        places = [named[name] for name in next(self.marker_losses)]
        await asyncio.gather(*[service.ready() for service in self.services])
        await self.brokers.reassign(places, [node])
        async with held_commit(self.casino, events, snapshots) as held:
            await self.brokers.stop(node)
        (owner,) = [service for service in self.services if service.process.pid == held.pid]
        if will_die := self.random.random() < 0.7:
            owner.kill()
        await self.brokers.revive()
        await self.brokers.reassign(places, [1, 2, 3])
        if will_die:
            self.replace(owner)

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


FAULTS = (
    *("sigkill", "sigterm", "sigstop", "failed_send", "snapshots_deleted"),
    *("leader_killed", "leader_hung", "coordinator_killed", "coordinator_hung"),
    *("brokers_rolled", "quorum_lost", "too_few_in_sync", "marker_lost"),
)


async def weather(brokers, folder, faults, seed=0, report=lambda _: None):
    """Play through `faults`, then judge all that was left. Returns some counts."""
    random = Random(seed)
    crowd = Crowd(random, TABLES, rounds=math.inf, silence=0.05, mischief=0.05, rules=RULES)
    async with Casino(brokers.address, folder) as casino, casino.client() as client:
        storm = Storm(brokers, casino, client, random)
        await client.start_playing(crowd)
        await storm.every_table_plays()
        for fault in faults:
            report(fault)
            await asyncio.sleep(random.random())
            await getattr(storm, fault)()
            await brokers.revive()
            await storm.every_table_plays()
        crowd.rounds = 0
        await client.finish_playing()
        assert [await (await service.ready()).stop() for service in storm.services] == [0, 0, 0]
        await _judge_all(casino, client)
    logged = Counter(line["event"] for service in casino.services for line in service.logs())
    repairs = Counter({f"logged {event}": logged[event] for event in REPAIRS})
    return (
        Counter(faults) + repairs + Counter(events=len(client.lines), rounds=crowd.played.total())
    )


async def _judge_all(casino, client):
    topics = casino.topics
    lines = [record.value for record in await casino.read(topics.events)]
    assert set(client.lines) <= set(lines), "a reader saw an event that is now gone"
    judge(client.sent.values(), lines, client.dead_letters)
    assert client.dead_letters == client.of("table_halted") == []
    audit = await casino.blackjack("audit", "verify", timeout=600)
    assert audit.returncode == 0, audit.stdout + audit.stderr

    doctor = await casino.blackjack("doctor", "--key-file", casino.key_file, timeout=600)
    assert doctor.returncode == 0, doctor.stdout

    texts = [service.log_file.read_bytes() for service in casino.services]
    for topic in (*topics.commands, topics.dead_letters, topics.snapshots):
        records = await casino.read(topic, committed=False)
        texts.append(b"\n".join(record.value + repr(record.headers).encode() for record in records))
    assert texts[-1], "no snapshot was searched"
    keys = json.loads(casino.key_file.read_text())["keys"].values()
    check_no_secret([bytes.fromhex(key) for key in keys], lines, *texts)
