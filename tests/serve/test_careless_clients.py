"""Whatever a client sends gets an answer or a dead letter, and the next good command works."""

import json
from unittest import mock

import pytest
import pytest_asyncio
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from tests.support.casino import Casino
from tests.support.judge import judge
from tests.support.moves import bet, deal_until_asked, open_table, quiet_answer, show

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def served(bootstrap, tmp_path_factory):
    async with Casino(bootstrap, tmp_path_factory.mktemp("careless")) as casino:
        service = await casino.serve()
        async with casino.client() as client:
            await open_table(client, "roma")
        yield casino
        assert service.logs("partition_failed") == []


@pytest_asyncio.fixture(loop_scope="module")
async def client(served):
    async with served.client() as client:
        yield client
        assert (await client.ask(show("roma")))[0]["type"] == "table_shown"


def encoded(command):
    return json.dumps(command).encode()


async def dead_letter_for(client, topic, value, **more):
    sent = await client.producer.send_and_wait(topic, value, b"roma", **more)
    where = {"topic": topic, "partition": sent.partition, "offset": sent.offset}
    found = await client.until(
        lambda: [letter for letter in client.dead_letters if where.items() <= letter.items()]
    )
    assert len(found) == 1
    return found[0]


@pytest.mark.parametrize("key", [None, b"another key"])
@pytest.mark.parametrize("partition", range(3))
async def test_a_misplaced_command_is_forwarded(served, client, key, partition):
    command = show("roma")
    await client.producer.send(served.topics.actions, encoded(command), key, partition)
    assert [event["command"] for event in await client.answer_to(command["id"])] == [command]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
async def test_every_codec_is_read(served, client, codec):
    command = show("roma")
    options = served.connection.options() | {"compression_type": codec}
    async with AIOKafkaProducer(**options) as producer:
        await producer.send_and_wait(served.topics.actions, encoded(command) + b" " * 999, b"roma")
    assert await client.answer_to(command["id"])


async def test_binary_and_null_header_values_are_ignored(served, client):
    command, headers = show("roma"), [("trace", b"\xff\xfe"), ("empty", None)]
    await client.producer.send(served.topics.actions, encoded(command), b"roma", headers=headers)
    assert await client.answer_to(command["id"])


class BinaryName(str):
    def encode(self, *_):
        return b"\xff\xfe"


async def test_a_header_name_that_is_no_text_costs_no_other_record(served, client):
    before, beside, after = show("roma"), bet("roma", "old round"), show("roma")
    topics, producer = served.topics, client.producer
    # The compiled builder takes only real text.
    lenient = {"DefaultRecordBatchBuilder": _DefaultRecordBatchBuilderPy}
    with (
        mock.patch.multiple("aiokafka.producer.message_accumulator", **lenient),
        mock.patch.multiple("aiokafka.producer.producer", **lenient),
    ):
        await producer.send(topics.bets, encoded(beside), b"roma")
        await producer.send(topics.actions, encoded(before), b"roma")
        letter = await dead_letter_for(client, topics.actions, b"{}", headers=[(BinaryName(), b"")])
    await producer.send(topics.actions, encoded(after), b"roma")
    assert letter["reason"] == "undecodable"
    for command in (before, beside, after):
        assert len(await client.answer_to(command["id"])) == 1


@pytest.mark.parametrize(
    ("value", "reason", "named"),
    [
        (None, "empty", "no value"),
        (b"", "empty", "no value"),
        (b"\xff\x00", "not_json", "UTF-8"),
        (b"[" * 8000 + b"]" * 8000, "not_json", "depth"),
        (b" " * 900_000, "too_large", "16384"),
        (encoded(show("roma") | {"plyer": "p"}), "invalid_command", "plyer"),
        (encoded(bet("roma", "r")), "wrong_topic", ".bets"),
        (encoded(show("roma") | {"type": "close_table"}), "wrong_topic", ".control"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_what_reaches_no_table_is_a_dead_letter(served, client, value, reason, named):
    letter = await dead_letter_for(client, served.topics.actions, value)
    assert (letter["reason"], named in letter["detail"]) == (reason, True), letter


async def test_a_command_for_an_unknown_table_is_a_dead_letter_with_its_id(client):
    command = bet("nowhere", "r")
    await client.send(command)
    letters = await client.until(
        lambda: [letter for letter in client.dead_letters if letter.get("id") == command["id"]]
    )
    assert (letters[0]["reason"], letters[0]["table"]) == ("unknown_table", "nowhere")


async def test_only_the_service_may_expire_a_window(served, client):
    window = await deal_until_asked(client, "hurried")
    expire = {"type": "expire", "id": "x"} | {
        name: window[name] for name in ("table", "round_id", "window")
    }
    for headers in ([], [("blackjack-expiry", b"0" * 64)]):
        topic = served.topics.actions
        letter = await dead_letter_for(client, topic, encoded(expire), headers=headers)
        assert letter["reason"] == "foreign_expiry"
    assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"


async def test_an_aborted_command_never_counts(served, client):
    aborted, committed = show("roma"), show("roma")
    options = served.connection.options() | {"transactional_id": served.topics.prefix}
    async with AIOKafkaProducer(**options) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(served.topics.actions, encoded(aborted), b"roma")
        await producer.abort_transaction()
        async with producer.transaction():
            await producer.send(served.topics.actions, encoded(committed), b"roma")
    await client.answer_to(committed["id"])
    assert aborted["id"] not in {event["cause"] for event in client.events}


async def test_a_flood_is_answered_to_the_last_and_costs_no_decision(served, client):
    window = await deal_until_asked(client, "flooded")
    flood = [quiet_answer(window) | {"player": f"stranger-{number}"} for number in range(5000)]
    options = served.connection.options() | {"compression_type": "zstd", "max_batch_size": 10**6}
    async with AIOKafkaProducer(**options) as producer:
        for command in flood:
            await producer.send(served.topics.actions, encoded(command), b"flooded")
    assert (await client.ask(quiet_answer(window)))[0]["type"] == "action_taken"
    answered = [event["cause"] for event in client.events if event["table"] == "flooded"]
    assert [id_ for id_ in answered if id_ in {flood[0]["id"], flood[-1]["id"]}] == [
        flood[0]["id"],
        flood[-1]["id"],
    ]
    assert {command["id"] for command in flood} <= set(answered)
    lines = [line for line in client.lines if json.loads(line)["table"] == "flooded"]
    judge(client.sent.values(), lines, all_ended=False)
