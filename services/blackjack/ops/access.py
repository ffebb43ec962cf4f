"""What each role must be allowed on Kafka. Nothing here writes."""

from typing import Literal

from aiokafka import errors
from aiokafka.protocol.transaction import AddOffsetsToTxnRequest

from blackjack.serve.topics import required_settings
from blackjack.serve.writer import group_of, transactional_id
from blackjack_contracts._kafka.cluster import Cluster
from blackjack_contracts.topics import Topics

Role = Literal["service", "gateway", "play-gateway", "operator", "auditor"]

RUN_THE_DOCTOR = "run: blackjack doctor --role operator"


def needs_of(role: Role, topics: Topics) -> dict[str, set[str]]:
    """Return the operations that the role needs on each topic. deploy/acls.sh grants just these."""
    answers = {topics.events: {"Read"}, topics.dead_letters: {"Read"}}
    checked = {topic: {"Read", "Write", "DescribeConfigs"} for topic in required_settings(topics)}
    return {
        "service": checked | {topics.snapshots: {"Read", "Write"}, topics.dead_letters: {"Write"}},
        "gateway": answers | {topics.bets: {"Write"}, topics.actions: {"Write"}},
        "play-gateway": answers | {topic: {"Write"} for topic in topics.commands},
        "operator": answers
        | {topics.control: {"Write"}, topics.actions: {"Write"}, topics.snapshots: {"Read"}},
        "auditor": {topics.events: {"Read"}},
    }[role]


async def denied_for_transactions(cluster: Cluster, partitions: int) -> str | None:
    """Return the permission that the service's commits would lack, if there is one.

    Starting a producer would fence the running service. So this asks in the name of a producer
    that can't exist: the broker checks the ACLs first, and then refuses it.
    """
    group = group_of(cluster.connection)
    for number in range(partitions):
        name = transactional_id(cluster.connection, number)
        response = await cluster.ask(AddOffsetsToTxnRequest(name, -1, -1, group))
        if (error := errors.for_code(response.error_code)) is errors.GroupAuthorizationFailedError:
            return f"Read on the group {group}"
        if error is errors.TransactionalIdAuthorizationFailed:
            return f"Write on the transactional id {name}"
    return None
