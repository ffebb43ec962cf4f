"""The service never guesses: it refuses to start, and says what to do."""

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from blackjack_contracts import partition_of
from blackjack_contracts._kafka.cluster import Cluster
from tests.support.casino import Casino, admin_client
from tests.support.moves import open_table, show
from tests.support.nobody import nobody  # noqa: F401

pytestmark = pytest.mark.long


async def refusal(casino, *flags, **environment):
    service = casino.start(*flags, **environment)
    assert await service.exit_status() == 2
    return service.logs("cannot_run")[-1]["detail"]


async def play_a_little(casino):
    service = await casino.serve()
    async with casino.client() as client:
        await open_table(client, "roma")
    await service.stop()


async def test_without_a_key(casino):
    assert "keys new" in await refusal(casino, BLACKJACK_KEY_FILE="")


async def test_without_a_broker(casino, nobody):
    assert nobody in await refusal(casino, "--kafka-bootstrap", nobody)


async def test_missing_topics_are_named_and_not_created(casino):
    prefix = f"{casino.connection.topic_prefix}-other"
    detail = await refusal(casino, "--topic-prefix", prefix)
    assert f"{prefix}.events" in detail and "topics create" in detail
    async with admin_client(casino.connection) as admin:
        assert f"{prefix}.events" not in await admin.list_topics()


async def test_partition_counts_that_differ(casino):
    await casino.grow(casino.topics.bets)
    assert f"{casino.topics.bets} has 4" in await refusal(casino)


async def test_a_partition_count_that_changed_even_with_the_snapshots_gone(casino):
    await play_a_little(casino)
    await casino.grow(*casino.topics.all)
    assert "changed from 3 to 4" in await refusal(casino)


@pytest.mark.parametrize(
    ("topic", "setting", "cure"),
    [
        ("events", {"retention_ms": 86_400_000}, "retention.ms=-1"),
        ("events", {"retention_bytes": 10**9}, "retention.bytes=-1"),
        ("events", {"cleanup_policy": "compact"}, "cleanup.policy=delete"),
        ("bets", {"cleanup_policy": "compact"}, "cleanup.policy=delete"),
    ],
)
async def test_a_topic_that_would_lose_records(casino, topic, setting, cure):
    await casino.reconfigure(getattr(casino.topics, topic), **setting)
    assert f"Set {cure}" in await refusal(casino)


async def drop_all_records(casino, topic):
    place = TopicPartition(topic, partition_of("roma", casino.partitions))
    async with admin_client(casino.connection) as admin:
        await admin.delete_records({place: RecordsToDelete((await casino.end_offsets())[place])})


async def test_commands_that_retention_took_unread(casino):
    await play_a_little(casino)
    async with casino.client() as client:
        await client.send(show("roma"))
        await client.producer.flush()
    await drop_all_records(casino, casino.topics.actions)
    assert "lost unread commands to retention" in await refusal(casino)


async def test_events_that_are_gone(casino):
    await play_a_little(casino)
    await drop_all_records(casino, casino.topics.events)
    assert "are gone" in await refusal(casino)


async def test_events_without_offsets(casino):
    await play_a_little(casino)
    await casino.recreate(casino.topics.bets)  # Which deletes its offsets too.
    assert "no committed offset" in await refusal(casino)


async def test_topics_create_checks_those_that_exist(casino):
    again = await casino.blackjack("topics", "create", "--partitions", 3)
    assert (again.returncode, again.stdout.count(b"checked")) == (0, 6)
    other = await casino.blackjack("topics", "create", "--partitions", 4)
    assert (other.returncode, b"has 3 partitions, not 4" in other.stderr) == (2, True)


async def test_topics_create_pins_clean_elections_and_sets_no_segment_size(casino):
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in casino.topics.all]
    async with admin_client(casino.connection) as admin:
        [response] = await admin.describe_configs(resources)
    for *_, entries in response.resources:
        set_on_the_topic = {name: value for name, value, _, source, *_ in entries if source == 1}
        assert set_on_the_topic["unclean.leader.election.enable"] == "false"
        assert "segment.bytes" not in set_on_the_topic


async def test_events_are_compressed_only_where_a_new_topic_is_asked_to(casino):
    async def compression(casino):
        async with Cluster(casino.connection) as cluster:
            settings = await cluster.settings_of([casino.topics.events])
        return settings[casino.topics.events]["compression.type"]

    creating = ("topics", "create", "--partitions", casino.partitions, "--compression", "zstd")
    assert b"keeps its compression.type=producer" in (await casino.blackjack(*creating)).stderr
    assert await compression(casino) == "producer"
    other = Casino(casino.connection.bootstrap, casino.folder)
    try:
        assert (await other.blackjack(*creating)).returncode == 0
        assert await compression(other) == "zstd"
    finally:
        await other.__aexit__()
