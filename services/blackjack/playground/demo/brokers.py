"""The demo's Kafka: one in Docker, one run with Java, or the user's own."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from aiokafka.protocol.admin import DeleteTopicsRequest

from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.playground.local_kafka.container import docker_answers, kafka_container
from blackjack.playground.local_kafka.jars import can_run_kafka
from blackjack.playground.parts import Parts
from blackjack.playground.screen import Screen
from blackjack.serve.runtime.keyfile import create_key_file
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Cluster
from blackjack_contracts._kafka.diagnostics import diagnose
from blackjack_contracts.connection import Connection


def start_kafka(stack: ExitStack, folder: Path, screen: Screen) -> str | None:
    """Start a broker that ends with `stack`, and return its address. If none starts, say why."""
    if docker_answers():
        try:
            with screen.waiting("Starting Kafka in Docker; a first run fetches its image"):
                address = stack.enter_context(kafka_container())
        except Exception as error:  # The engine's and the registry's errors are of many types.
            screen.note(f"Docker could not start Kafka: {str(error)[:300]}")
        else:
            screen.done(f"Kafka runs in Docker, at {address}.")
            return address
    elif not can_run_kafka():
        screen.note("Kafka needs Docker, or Java with Maven, and neither was found.")
    if can_run_kafka():
        try:
            return stack.enter_context(Parts(folder)).start_kafka(folder / "kafka", screen)
        except CannotRun as error:
            screen.note(str(error))
    return None


@contextmanager
def serving(address: str, folder: Path, *, is_ours: bool) -> Iterator[tuple[Connection, Parts]]:
    """Run `blackjack serve` on new topics. On the user's own broker, delete them afterwards."""
    connection = Connection(address, f"demo-{uuid.uuid4().hex[:8]}")
    with ExitStack() as stack:
        if not is_ours:
            if diagnosis := run_on_kafka(connection, diagnose(connection)):
                raise CannotRun(diagnosis.detail)
            stack.callback(_delete_topics, connection)
        create_key_file(key_file := folder / "keys.json")
        parts = stack.enter_context(Parts(folder))
        parts.start_server(connection, key_file)
        yield connection, parts


def _delete_topics(connection: Connection) -> None:
    async def delete() -> None:
        request = DeleteTopicsRequest(list(connection.topics.all), CALL_SECONDS_MAX * 1000)
        async with Cluster(connection) as cluster:
            await cluster.ask_controller(request)

    with suppress(CannotRun):  # Then the broker is gone, and that error is already on its way.
        run_on_kafka(connection, delete())
