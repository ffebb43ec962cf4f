"""The doctor's checks of the brokers, the user's permissions and the topics."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack
from typing import Any

from aiokafka import TopicPartition
from aiokafka.conn import collect_hosts
from aiokafka.errors import KafkaConnectionError

from blackjack.common.errors import CannotRun
from blackjack.common.kafka_access import CHANGES, SeenTopic, look_at_topics, may_alter_the_cluster
from blackjack.common.kafka_errors import CURES, explained
from blackjack.common.terminal.checks import CheckResult, any_failed, some
from blackjack.ops import access
from blackjack.ops.access import Role
from blackjack.ops.doctor.tables import table_results
from blackjack.ops.topics import REPLICAS
from blackjack.serve.health import FROZEN_ADVICE, FROZEN_SECONDS
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.partition import PartitionConfig
from blackjack.serve.topics import check_topics, required_settings
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts._kafka.diagnostics import diagnose, probe
from blackjack_contracts.connection import Connection
from blackjack_contracts.topics import Topics

RETENTION_MS_MIN = 3_600_000  # With less, an ordinary outage loses unread commands.

_REVIVE = "Bring back the brokers that are down."
_ADVERTISED = (
    "The cluster advertises that address. Start the broker, or correct its advertised.listeners."
)
_GRANT = "Grant it with deploy/acls.sh, or choose the --role that this user has."
_SLOW_LIST = "so 'table list' and 'table close --all' read the whole history."
_CONFINE = (
    "In production, give each role its own user, with only the ACLs that deploy/acls.sh grants."
)


class Doctor:
    def __init__(
        self,
        connection: Connection,
        role: Role,
        keyring: Keyring | None,
        *,
        quick: bool = False,
        archive: str | None = None,
    ) -> None:
        self._connection, self._role, self._keyring, self._quick = connection, role, keyring, quick
        self._archive = archive
        self._needs = access.needs_of(role, connection.topics)
        self._seen: dict[str, SeenTopic] = {}
        self._stack = AsyncExitStack()

    async def examine(self, report: Callable[[CheckResult], None]) -> None:
        """Run the checks in order. Each needs those before it, so a failure skips the rest."""
        checks: dict[str, Callable[[], AsyncIterator[CheckResult]]] = {
            "broker": self._broker,
            "permissions": self._permissions,
            "topics": self._topics,
        }
        if self._role == "service":
            checks["tables"] = self._tables
        failed = None
        async with self._stack:
            for name, check in checks.items():
                if failed:
                    report(CheckResult(name, "skipped", f"The {failed} check must pass first."))
                    continue
                try:
                    with explained(self._connection):
                        found = [result async for result in check()]
                except CannotRun as error:
                    found = [CheckResult(name, "failed", str(error))]
                for result in found:
                    report(result)
                if any_failed(found):
                    failed = name

    async def _broker(self) -> AsyncIterator[CheckResult]:
        connection = self._connection
        try:
            self._cluster = await self._stack.enter_async_context(Cluster(connection))
        except KafkaConnectionError:
            if (diagnosis := await diagnose(connection)) is None:
                raise
            yield CheckResult("broker", "failed", diagnosis.detail, CURES[diagnosis.kind])
            return
        brokers = {(each.host, each.port) for each in self._cluster.metadata.brokers()}
        named = {(host, port) for host, port, _ in collect_hosts(connection.bootstrap)}
        addresses = sorted(brokers | named)
        found = await asyncio.gather(*[probe(connection, *address) for address in addresses])
        diagnoses = {each: met for each, met in zip(addresses, found, strict=True) if met}
        if brokers.isdisjoint(diagnoses):
            yield CheckResult(
                "broker", "ok", f"Every broker accepts the connection: {len(brokers)} in all."
            )
        for address, met in diagnoses.items():
            if address in brokers:
                yield CheckResult("broker", "failed", met.detail, _ADVERTISED)
            else:
                mend = "Bring that broker back, or take it out of --kafka-bootstrap."
                yield CheckResult("broker", "warning", met.detail, mend)

    async def _permissions(self) -> AsyncIterator[CheckResult]:
        topics, role = self._connection.topics, self._role
        self._seen = seen = await look_at_topics(self._cluster)
        if role == "operator" and "Read" not in seen[topics.snapshots].allowed:
            del self._needs[topics.snapshots]  # The table commands work without it, but slowly.
            detail = f"This user lacks Read on {topics.snapshots}, {_SLOW_LIST}"
            yield CheckResult("permissions", "warning", detail, _GRANT)
        lacks = [
            f"{', '.join(sorted(lacking))} on the topic {topic}"
            for topic, needed in self._needs.items()
            if (lacking := needed - seen[topic].allowed)
        ]
        if role == "service":
            count = len(seen[topics.events].partitions) or 1
            lacks += filter(None, [await access.denied_for_transactions(self._cluster, count)])
        if lacks:
            yield CheckResult(
                "permissions", "failed", f"This user lacks {'; '.join(lacks)}.", _GRANT
            )
        else:
            yield CheckResult("permissions", "ok", f"This user has all that the {role} needs.")
        if beyond := [
            topic
            for topic in topics.all
            if seen[topic].allowed & CHANGES - self._needs.get(topic, set())
        ]:
            detail = f"This user may change more than the {role} should, on {_listed(beyond)}."
            yield CheckResult("permissions", "warning", detail, _CONFINE)
        elif await may_alter_the_cluster(self._cluster):
            detail = "This user may alter the cluster, and so grant itself any access."
            yield CheckResult("permissions", "warning", detail, _CONFINE)

    async def _topics(self) -> AsyncIterator[CheckResult]:
        topics, seen = self._connection.topics, {t: self._seen[t] for t in self._needs}
        if missing := [topic for topic in seen if not seen[topic].exists]:
            mend = "Check --topic-prefix, or run: blackjack topics create --partitions N"
            yield CheckResult(
                "topics", "failed", f"These topics are missing: {_listed(missing)}.", mend
            )
            return
        troubles = list(_replica_troubles(seen))
        if self._role == "service" and not any_failed(troubles):
            await check_topics(self._cluster)
            settings = await self._cluster.settings_of(required_settings(topics))
            troubles += unsafe_settings(topics, settings, seen)
        elif not any_failed(troubles):
            troubles += await self._frozen("topics")
        if not any_failed(troubles):
            count = len(seen[topics.events].partitions)
            yield CheckResult(
                "topics", "ok", f"Found {len(seen)} topics, with {count} partitions each."
            )
        for trouble in troubles:
            yield trouble

    async def _tables(self) -> AsyncIterator[CheckResult]:
        if self._keyring is None:
            yield CheckResult("tables", "skipped", "The keys check must pass first.")
            return
        topics = self._connection.topics
        count = len(self._seen[topics.events].partitions)
        config = PartitionConfig(topics, count, self._keyring, archive=self._archive)
        frozen = await self._frozen("tables")
        async for result in table_results(self._cluster, config, quick=self._quick):
            if not (frozen and result.status == "ok"):
                yield result
        for result in frozen:
            yield result

    async def _frozen(self, check: str) -> list[CheckResult]:
        """Find the partitions in which a transaction stays open, and so hides later records."""
        partitions = [
            TopicPartition(topic, each["partition"])
            for topic in self._needs
            for each in self._seen[topic].partitions
        ]
        written = await self._cluster.ends(partitions, committed=False)
        stable = await self._cluster.ends(partitions)
        held = {partition: at for partition, at in stable.items() if at < written[partition]}
        for _ in range(4 * FROZEN_SECONDS):
            if not held:
                return []
            await asyncio.sleep(0.25)
            held = dict(held.items() & (await self._cluster.ends(held)).items())
        named = [
            f"partition {n} of {topic} at offset {at}" for (topic, n), at in sorted(held.items())
        ]
        detail = f"An open transaction holds back {some(named)}, so consumers can't read past it."
        return [CheckResult(check, "failed", detail, FROZEN_ADVICE)] if held else []


def _replica_troubles(seen: dict[str, SeenTopic]) -> Iterator[CheckResult]:
    def having(trouble: Callable[[dict[str, Any]], bool]) -> str:
        return _listed([topic for topic in seen if any(map(trouble, seen[topic].partitions))])

    if topics := having(lambda partition: partition["leader"] < 0):
        yield CheckResult(
            "topics", "failed", f"Some partitions have no leader, in {topics}.", _REVIVE
        )
    elif topics := having(lambda partition: len(partition["isr"]) < len(partition["replicas"])):
        yield CheckResult(
            "topics", "warning", f"Some replicas are out of sync, in {topics}.", _REVIVE
        )
    if topics := having(lambda partition: len(partition["replicas"]) < REPLICAS):
        mend = "That suits a trial. For real money, add replicas with kafka-reassign-partitions."
        yield CheckResult(
            "topics", "warning", f"There are fewer than {REPLICAS} replicas in {topics}.", mend
        )


def unsafe_settings(
    topics: Topics, settings: dict[str, dict[str, str]], seen: dict[str, SeenTopic]
) -> Iterator[CheckResult]:
    """Find the settings with which the service starts, but could lose records.

    Any setting may be absent, since not every make of broker has them all.
    """
    for topic, found in settings.items():
        least = int(found.get("min.insync.replicas") or 1)
        if any(
            len(each["isr"]) < min(least, len(each["replicas"])) for each in seen[topic].partitions
        ):
            detail = f"{topic} has fewer than {least} replicas in sync, so it takes no writes."
            yield CheckResult("topics", "failed", detail, _REVIVE)
        if topic not in topics.commands:
            continue
        lost = "so commands that wait through an outage are deleted unread."
        if 0 <= int(found.get("retention.ms") or -1) < RETENTION_MS_MIN:
            detail = f"{topic} has retention.ms={found['retention.ms']}, {lost}"
            yield CheckResult("topics", "failed", detail, "Set retention.ms=604800000 on it.")
        if int(found.get("retention.bytes") or -1) >= 0:
            detail = f"{topic} has retention.bytes={found['retention.bytes']}, {lost}"
            yield CheckResult("topics", "warning", detail, "Set retention.bytes=-1 on it.")
        if found.get("message.timestamp.type") == "CreateTime":
            detail = (
                f"{topic} lets producers set their own timestamps, so the minimum time "
                "between bets can't be enforced."
            )
            mend = "Set message.timestamp.type=LogAppendTime on it."
            yield CheckResult("topics", "warning", detail, mend)
    found, wanted = settings[topics.events], {}
    is_replicated = len(seen[topics.events].partitions[0]["replicas"]) > 1
    if is_replicated and found.get("min.insync.replicas") == "1":
        wanted["min.insync.replicas"] = "2"
    if found.get("unclean.leader.election.enable") == "true":
        wanted["unclean.leader.election.enable"] = "false"
    for name, value in wanted.items():
        detail = f"{topics.events} has {name}={found[name]}, so a broker's failure can lose events."
        mend = f"Set {name}={value} on all six topics, with kafka-configs."
        yield CheckResult("topics", "warning", detail, mend)


def _listed(topics: Sequence[str]) -> str:
    return "all six topics" if len(topics) == len(Topics().all) else ", ".join(topics)
