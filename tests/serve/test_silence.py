"""A silent address or a dead connection costs seconds. aiokafka alone would wait 40 for each."""

import asyncio
import socket
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK, LocalKafka, free_port
from blackjack_contracts import ShowTable, partition_of
from blackjack_contracts.client import Accepted, Client, ClientError
from tests.support.casino import Casino
from tests.support.held_commit import HOLDING, held_commit
from tests.support.paying import paying_wallet

pytestmark = pytest.mark.long

PATIENCE_SECONDS = 25  # Far above what it takes, and far below aiokafka's.


@pytest.fixture
def silent():
    """Addresses that take a connection and never answer, like a hung broker's."""
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        yield ",".join(f"{LOOPBACK}:{each.getsockname()[1]}" for each in (one, other))


async def test_everything_starts_with_silent_addresses_in_the_list(casino, silent):
    connection = replace(casino.connection, bootstrap=f"{silent},{casino.connection.bootstrap}")
    casino.environment["BLACKJACK_KAFKA_BOOTSTRAP"] = connection.bootstrap
    await casino.start().ready(PATIENCE_SECONDS)
    for number in range(10):  # Each tries the addresses in an order of its own.
        async with asyncio.timeout(PATIENCE_SECONDS), Client(connection) as client:
            await (client.join("roma") if number else client.open_table("roma", "live", "EUR"))
    async with paying_wallet(connection) as has_read:
        await asyncio.wait_for(has_read("roma", 11), PATIENCE_SECONDS)
    for command in (
        ("topics", "create", "--partitions", casino.partitions),
        ("table", "show", "roma"),
        ("table", "list"),
        ("audit", "verify"),
        ("dead-letters",),
        ("doctor", "--key-file", casino.key_file),
    ):
        done = await casino.blackjack(*command, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(b"take it out of --kafka-bootstrap") == 2


async def test_with_only_silent_addresses_the_client_says_so(casino, silent):
    with pytest.raises(ClientError, match="no answer"):
        async with asyncio.timeout(PATIENCE_SECONDS):
            await Client(replace(casino.connection, bootstrap=silent)).__aenter__()


@asynccontextmanager
async def forgetful_gateway(port, target_port):
    """A proxy. Yields the way to make it forget its connections, as a NAT does."""
    alive, writers = set(), []

    async def carry(reader, writer, token):
        with suppress(OSError):
            while data := await reader.read(65_536):
                if token in alive:
                    writer.write(data)

    async def accept(reader, writer):
        alive.add(token := object())
        far_reader, far_writer = await asyncio.open_connection(LOOPBACK, target_port)
        writers.extend((writer, far_writer))
        await asyncio.gather(carry(reader, far_writer, token), carry(far_reader, writer, token))

    server = await asyncio.start_server(accept, LOOPBACK, port)
    try:
        yield alive.clear
    finally:
        server.close()
        for writer in writers:
            writer.close()


@pytest.mark.kafka
async def test_the_service_the_client_and_the_wallet_replace_dead_connections(tmp_path):
    inside, outside, proxy, controller = (free_port() for _ in range(4))
    listeners = {"CLIENT": inside, "FAR": outside, "CONTROLLER": controller}
    settings = {
        "listeners": ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in listeners.items()),
        "advertised.listeners": f"CLIENT://{LOOPBACK}:{inside},FAR://{LOOPBACK}:{proxy}",
        "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in listeners),
        "controller.quorum.voters": f"1@{LOOPBACK}:{controller}",
    }
    with LocalKafka(tmp_path / "kafka", inside, settings=settings):
        async with (
            forgetful_gateway(proxy, outside) as forget,
            Casino(f"{LOOPBACK}:{proxy}", tmp_path) as casino,
            Client(casino.connection, timeout=PATIENCE_SECONDS) as client,
            paying_wallet(casino.connection) as has_read,
        ):
            service = await casino.serve("--session-timeout-ms", 10_000, launcher=HOLDING)
            await client.open_table("roma", "live", "EUR")
            await has_read("roma", 2)
            forget()
            async with asyncio.timeout(PATIENCE_SECONDS):
                assert isinstance(await client.send(ShowTable(id="s", table="roma")), Accepted)
                await has_read("roma", 3)
            assert service.logs("partition_failed") == []

            # A commit on a dead connection may yet arrive, so its writer must write no more.
            events = (casino.topics.events, partition_of("roma", casino.partitions))
            asking = asyncio.create_task(client.send(ShowTable(id="held", table="roma")))
            async with held_commit(casino, events):
                forget()
            for answer in (await asking, await client.send(ShowTable(id="next", table="roma"))):
                assert isinstance(answer, Accepted)
            assert "a commit was sent twice" in service.logs("partition_failed")[0]["error"]


async def test_the_wallet_and_the_client_find_a_broker_at_another_address(own_kafka, tmp_path):
    """After a lost quorum the metadata may list one broker alone, and then that one may die."""
    moved_to = free_port()
    async with Casino(own_kafka.address, tmp_path, partitions=1) as casino:
        both = replace(casino.connection, bootstrap=f"{own_kafka.address},{LOOPBACK}:{moved_to}")
        await casino.serve(BLACKJACK_KAFKA_BOOTSTRAP=both.bootstrap)
        async with Client(both, timeout=90) as client, paying_wallet(both) as has_read:
            table = await client.open_table("roma", "live", "EUR")
            await asyncio.wait_for(has_read("roma", 2), PATIENCE_SECONDS)
            own_kafka.stop()
            own_kafka.port = moved_to
            own_kafka.start()
            await table.show()
            await asyncio.wait_for(has_read("roma", 3), PATIENCE_SECONDS)
