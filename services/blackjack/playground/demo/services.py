"""The processes that the demo starts: a Kafka if it can get one, and blackjack commands."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aiokafka.protocol.admin import DeleteTopicsRequest

from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.settings import PREFIX
from blackjack.ops.topics import create_topics
from blackjack.playground.demo.screen import Screen
from blackjack.playground.local_kafka.broker import LocalKafka, die_with_parent
from blackjack.playground.local_kafka.container import docker_answers, kafka_container
from blackjack.playground.local_kafka.jars import KAFKA_VERSION, can_run_kafka
from blackjack.serve.runtime.keyfile import create_key_file
from blackjack_contracts._kafka.cluster import CALL_SECONDS_MAX, Cluster
from blackjack_contracts._kafka.diagnostics import diagnose
from blackjack_contracts.connection import Connection

PARTITIONS = 2
PATIENCE_SECONDS = 90.0  # For any one wait. The first answer waits for the service to start.


@dataclass(frozen=True)
class Process:
    """A blackjack command that the demo started."""

    name: str
    child: subprocess.Popen[bytes]
    log_file: Path

    def check(self) -> None:
        if self.child.poll() is not None:
            raise self.failure()

    def failure(self) -> CannotRun:
        last_line = self.log_file.read_text(errors="replace").strip().rpartition("\n")[2]
        return CannotRun(f"'blackjack {self.name}' stopped by itself. {last_line}".strip())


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
        screen.note("Kafka needs Docker, or Java with Maven, and neither is here.")
    return _start_with_java(stack, folder, screen) if can_run_kafka() else None


def _start_with_java(stack: ExitStack, folder: Path, screen: Screen) -> str | None:
    try:
        with screen.waiting("Starting Kafka") as progress:
            kafka = LocalKafka(folder / "kafka", progress=progress)
            stack.callback(kafka.kill)  # Its data is thrown away, so it need not stop gently.
            kafka.start()
    except CannotRun as error:
        screen.note(str(error))
        return None
    screen.done(f"Apache Kafka {KAFKA_VERSION} runs at {kafka.address}.")
    return kafka.address


@contextmanager
def serving(address: str, folder: Path, *, is_ours: bool) -> Iterator[tuple[Connection, Process]]:
    """Run `blackjack serve` on new topics. On the user's own broker, delete them afterwards."""
    connection = Connection(address, f"demo-{uuid.uuid4().hex[:8]}")
    with ExitStack() as stack:
        if not is_ours:
            if diagnosis := run_on_kafka(connection, diagnose(connection)):
                raise CannotRun(diagnosis.detail)
            stack.callback(_delete_topics, connection)
        run_on_kafka(connection, create_topics(connection, PARTITIONS))
        create_key_file(key_file := folder / "keys.json")
        flags = ("--kafka-bootstrap", address, "--topic-prefix", connection.topic_prefix)
        with running(folder, "serve", *flags, "--key-file", key_file, "--http-port", "0") as serve:
            yield connection, serve


@contextmanager
def running(
    folder: Path, name: str, *arguments: str | Path, output: int | None = None
) -> Iterator[Process]:
    """Run a blackjack command without the user's settings, which are meant for another cluster."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(PREFIX)}
    log_file = folder / f"{name}.log"
    with log_file.open("wb") as log:
        child = subprocess.Popen(
            [sys.executable, "-m", "blackjack", name, *arguments],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output or log,
            stderr=log,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )
    with child:
        try:
            yield Process(name, child, log_file)
        finally:
            child.kill()


def output_of(folder: Path, name: str, *arguments: str | Path) -> str:
    with running(folder, name, *arguments, output=subprocess.PIPE) as process:
        try:
            output, _ = process.child.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise CannotRun(f"'blackjack {name}' took over {PATIENCE_SECONDS:g} seconds.") from None
    if process.child.returncode:
        raise process.failure()
    return output.decode().strip()


def _delete_topics(connection: Connection) -> None:
    async def delete() -> None:
        request = DeleteTopicsRequest(list(connection.topics.all), CALL_SECONDS_MAX * 1000)
        async with Cluster(connection) as cluster:
            await cluster.ask_controller(request)

    with suppress(CannotRun):  # Then the broker is gone, and that error is already on its way.
        run_on_kafka(connection, delete())
