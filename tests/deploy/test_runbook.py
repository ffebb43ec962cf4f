"""The runbook's backup and restore, run as it is printed."""

import re
import subprocess

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from tests.support.casino import Casino
from tests.support.tools import ROOT, clean_environment, program

pytestmark = pytest.mark.long

TABLES = ["roma", "tab\tand\nline", "città", "4"]


def run_loop(number, casino):
    """One of the runbook's loops, on this casino's topics."""
    program("kcat")
    loops = re.findall(r"for p in .*?done", (ROOT / "docs/runbook.md").read_text(), re.DOTALL)
    script = loops[number].replace("0 23", f"0 {casino.partitions - 1}")
    script = script.replace("blackjack.events", casino.topics.events)
    environment = clean_environment(BROKER=casino.connection.bootstrap)
    subprocess.run([program("bash"), "-ec", script], cwd=casino.folder, env=environment, check=True)


async def reset_offsets_to_latest(casino):
    """What kafka-consumer-groups does, whose jars a local Kafka lacks."""
    topics, numbers = casino.topics.commands, range(casino.partitions)
    places = [TopicPartition(topic, number) for topic in topics for number in numbers]
    group = f"{casino.topics.prefix}.service"
    async with AIOKafkaConsumer(
        **casino.connection.options(), group_id=group, enable_auto_commit=False
    ) as admin:
        admin.assign(places)
        await admin.commit(await admin.end_offsets(places))


async def events_of(casino):
    return [
        (each.partition, each.key, each.value) for each in await casino.read(casino.topics.events)
    ]


async def test_tables_play_on_from_a_backup_once_the_lost_offsets_are_set(casino):
    service = await casino.serve()
    async with casino.client() as client:
        for table in TABLES:
            command = {"type": "open_table", "id": table, "table": table}
            *_, opened = await client.ask(command | {"mode": "live", "currency": "EUR"})
    assert await service.stop() == 0
    run_loop(0, casino)

    async with Casino(casino.connection.bootstrap, casino.folder) as restored:
        restored.key_file = casino.key_file
        with (casino.folder / "events-0.kcat").open("ab") as copy:
            copy.write(b'roma\xff{"cause":"half","command":{"id":"\\"end\\":true"}}\xfero')
        run_loop(1, restored)
        run_loop(2, restored)
        assert await events_of(restored) == await events_of(casino)
        doctor = await restored.blackjack("doctor", "--key-file", casino.key_file)
        assert b"'Lost offsets'" in doctor.stdout

        await reset_offsets_to_latest(restored)
        await restored.serve()
        async with restored.client() as client:
            void = {"type": "void_round", "id": "v", "table": table, "round_id": opened["round_id"]}
            ended, _ = await client.ask(void)
        assert (ended["seq"], "seed" in ended) == (opened["seq"] + 1, True)
