"""The doctor's look at Kafka. It only reads, so it is safe beside a running service."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import GroupCoordinatorNotAvailableError

from blackjack.errors import CannotRun
from blackjack.host.keys import Keyring
from blackjack.host.partition import Layout
from blackjack.service import access
from blackjack.service.access import Role, SeenTopic
from blackjack.service.clients import admin_client, in_time
from blackjack.service.kafka_errors import CURES, explained
from blackjack.service.logbook import HALT_ADVICE
from blackjack.service.reading import history_consumer
from blackjack.service.recovery import input_offsets, restore
from blackjack.service.topics import REPLICAS, check_topics
from blackjack.service.writer import group_of
from blackjack_contracts.connection import Connection
from blackjack_contracts.obstacles import find_obstacle, probe
from blackjack_contracts.topics import Topics

TABLES_NAMED_MAX = 10

_REVIVE = "Bring back the brokers that are down."
_GRANT = "Grant it with deploy/acls.sh, or choose the --role that this user has."


Check = Literal["settings", "keys", "broker", "permissions", "topics", "tables"]


class Finding(NamedTuple):
    check: Check
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    mend: str = ""  # Unless `detail` says it.


class Checkup:
    def __init__(self, connection: Connection, role: Role, keyring: Keyring | None) -> None:
        self._connection, self._role, self._keyring = connection, role, keyring
        self._needs = access.needs_of(role, connection.topics)
        self._seen: dict[str, SeenTopic] = {}

    async def findings(self) -> AsyncIterator[Finding]:
        """Each check rests on those before it, so a failure skips the rest."""
        checks: dict[Check, Callable[[], AsyncIterator[Finding]]] = {
            "broker": self._broker,
            "permissions": self._permissions,
            "topics": self._topics,
        }
        if self._role == "service":
            checks["tables"] = self._tables
        failed = None
        for name, check in checks.items():
            if failed:
                yield Finding(name, "skipped", f"The {failed} check must pass first.")
                continue
            try:
                with explained(self._connection):
                    found = [finding async for finding in check()]
            except CannotRun as error:
                found = [Finding(name, "failed", str(error))]
            for finding in found:
                failed = name if finding.status == "failed" else failed
                yield finding

    async def _broker(self) -> AsyncIterator[Finding]:
        connection = self._connection
        if obstacle := await find_obstacle(connection):
            yield Finding("broker", "failed", obstacle.detail, CURES[obstacle.kind])
            return
        async with admin_client(connection) as admin:
            # As the first answer gave them: a further request would go to one of these addresses.
            brokers = admin._client.cluster.brokers()
        obstacles = await asyncio.gather(*[probe(connection, b.host, b.port) for b in brokers])
        for obstacle in filter(None, obstacles):
            mend = "The cluster gave that address: start the broker, or mend advertised.listeners."
            yield Finding("broker", "failed", obstacle.detail, mend)
        if not any(obstacles):
            yield Finding("broker", "ok", f"Every broker lets us in: {len(brokers)} in all.")

    async def _permissions(self) -> AsyncIterator[Finding]:
        connection, role = self._connection, self._role
        async with admin_client(connection) as admin:
            self._seen = seen = await access.look_at_topics(admin, connection.topics)
            lacks = [
                f"{', '.join(sorted(lacking))} on the topic {topic}"
                for topic, needed in self._needs.items()
                if (lacking := needed - seen[topic].allowed)
            ]
            if role == "service":
                count = len(seen[connection.topics.events].partitions) or 1
                lacks += filter(
                    None, [await access.denied_for_transactions(admin, connection, count)]
                )
        if lacks:
            yield Finding("permissions", "failed", f"This user lacks {'; '.join(lacks)}.", _GRANT)
        else:
            yield Finding("permissions", "ok", f"This user has all that the {role} needs.")
        if beyond := [
            topic
            for topic in connection.topics.all
            if seen[topic].allowed & access.CHANGES - self._needs.get(topic, set())
        ]:
            detail = f"This user may change more than the {role} should, on {_listed(beyond)}."
            mend = "In production, give each role a user, with the ACLs of deploy/acls.sh alone."
            yield Finding("permissions", "warning", detail, mend)

    async def _topics(self) -> AsyncIterator[Finding]:
        seen = {topic: self._seen[topic] for topic in self._needs}
        if missing := [topic for topic in seen if not seen[topic].exists]:
            mend = "Check --topic-prefix, or run: blackjack topics create --partitions N"
            yield Finding("topics", "failed", f"Missing: {_listed(missing)}.", mend)
            return
        troubles = list(_replica_troubles(seen))
        if self._role == "service" and not any(each.status == "failed" for each in troubles):
            await check_topics(self._connection)
            troubles += await _unsafe_settings(self._connection, seen)
        if not any(each.status == "failed" for each in troubles):
            count = len(seen[self._connection.topics.events].partitions)
            yield Finding("topics", "ok", f"{len(seen)} of them, with {count} partitions each.")
        for trouble in troubles:
            yield trouble

    async def _tables(self) -> AsyncIterator[Finding]:
        """Restore each partition as the service would, but with no writer."""
        connection, keyring = self._connection, self._keyring
        if keyring is None:
            yield Finding("tables", "skipped", "The keys check must pass first.")
            return
        count = len(self._seen[connection.topics.events].partitions)
        layout, total, keyless, halted = Layout(connection.topics, count, keyring), 0, [], []
        await in_time(_await_coordinator(connection))
        async with history_consumer(connection) as consumer:
            for number in range(count):
                partition = (await restore(consumer, layout, number)).partition
                await input_offsets(connection, consumer, partition)
                total += len(partition.tables.by_id)
                for table in partition.tables.by_id.values():
                    if table.round and keyring.seed(table.round) is None:
                        keyless.append(f"{table.id!r} (key {table.round.key_id})")
                    elif table.halted:
                        halted.append(repr(table.id))
        if keyless:
            detail = f"The key file lacks the key of the open round at {_some(keyless)}."
            mend = "Use the key file that has it, or see 'Lost key' in docs/runbook.md."
            yield Finding("tables", "failed", detail, mend)
        if halted:
            yield Finding("tables", "failed", f"Halted: {_some(halted)}.", HALT_ADVICE)
        if not keyless and not halted:
            yield Finding("tables", "ok", f"{total} restored. None is halted, or lacks its key.")


async def _await_coordinator(connection: Connection) -> None:
    """A new cluster sets up its groups when it is first asked for one."""
    async with admin_client(connection) as admin:
        while True:
            with suppress(GroupCoordinatorNotAvailableError):
                await admin.find_coordinator(group_of(connection))
                return
            await asyncio.sleep(0.1)


def _replica_troubles(seen: dict[str, SeenTopic]) -> Iterator[Finding]:
    def having(trouble: Callable[[dict[str, Any]], bool]) -> str:
        return _listed([topic for topic in seen if any(map(trouble, seen[topic].partitions))])

    if topics := having(lambda partition: partition["leader"] < 0):
        yield Finding("topics", "failed", f"Partitions without a leader in {topics}.", _REVIVE)
    elif topics := having(lambda partition: len(partition["isr"]) < len(partition["replicas"])):
        yield Finding("topics", "warning", f"Replicas out of sync in {topics}.", _REVIVE)
    if topics := having(lambda partition: len(partition["replicas"]) < REPLICAS):
        mend = "That suits a trial. For real money, add replicas with kafka-reassign-partitions."
        yield Finding("topics", "warning", f"Fewer than {REPLICAS} replicas in {topics}.", mend)


async def _unsafe_settings(connection: Connection, seen: dict[str, SeenTopic]) -> list[Finding]:
    """Settings with which the service runs, but a broker's failure could lose a payout."""
    topic = connection.topics.events
    async with admin_client(connection) as admin:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        [response] = await in_time(admin.describe_configs([resource]))
    found = {name: value for name, value, *_ in response.resources[0][-1]}
    wanted = {}
    if len(seen[topic].partitions[0]["replicas"]) > 1 and found["min.insync.replicas"] == "1":
        wanted["min.insync.replicas"] = "2"
    if found["unclean.leader.election.enable"] == "true":
        wanted["unclean.leader.election.enable"] = "false"
    return [
        Finding(
            "topics",
            "warning",
            f"{topic} has {name}={found[name]}, so a broker's failure can lose events.",
            f"Set {name}={value} on all six topics, with kafka-configs.",
        )
        for name, value in wanted.items()
    ]


def _listed(topics: Sequence[str]) -> str:
    return "all six topics" if len(topics) == len(Topics().all) else ", ".join(topics)


def _some(names: Sequence[str]) -> str:
    more = len(names) - TABLES_NAMED_MAX
    return ", ".join(names[:TABLES_NAMED_MAX]) + (f" and {more} more" if more > 0 else "")
