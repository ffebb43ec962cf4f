"""Starting, watching and stopping the processes that `demo` and `up` run.

No part sees the user's settings, which are meant for another cluster. No part outlives the block
that started it.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Self
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.settings import PREFIX
from blackjack.common.wording import printable
from blackjack.ops.topics import create_topics
from blackjack.playground.local_kafka.broker import LOOPBACK, LocalKafka, free_port
from blackjack.playground.local_kafka.children import die_with_parent
from blackjack.playground.local_kafka.jars import KAFKA_VERSION
from blackjack.playground.screen import Screen
from blackjack_contracts.client import ClientError
from blackjack_contracts.connection import Connection

PARTITIONS = 2
PATIENCE_SECONDS = 90.0  # For any one wait. The first answer waits for the service to start.
STOP_SECONDS_MAX = 8.0  # For a clean stop of all the parts. Docker kills a process after 10.
WATCH_SECONDS = 0.1
CAUSE_CHARS_MAX = 500

KAFKA, SERVER = "Kafka broker", "server"


class Part(NamedTuple):
    name: str  # It follows "the" in a sentence.
    child: subprocess.Popen[bytes]
    log_file: Path
    port: int | None = None  # That of its health routes.

    def failure(self) -> CannotRun:
        if (status := self.child.returncode) < 0:
            signals = {each.value: each.name for each in signal.Signals}
            return CannotRun(f"The {self.name} was killed by {signals.get(-status, 'a signal')}.")
        cause = printable(_last_words(self.log_file)[:CAUSE_CHARS_MAX])
        return CannotRun(f"The {self.name} stopped, with exit status {status}. {cause}".strip())


class Parts:
    """The parts run in `folder`, where each has a log. Those left at the block's end are killed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: list[Part] = []
        self._ending = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.close()

    def start(
        self,
        name: str,
        *arguments: str | Path,
        module: str = "blackjack",
        port: int | None = None,
        output: int | None = None,
    ) -> Part:
        """With a `port`, the part is given it as `--http-port`, and `await_ready` waits for it."""
        settings = {key: value for key, value in os.environ.items() if not key.startswith(PREFIX)}
        http = () if port is None else ("--http-port", str(port))
        log_file = self._folder / f"{name.replace(' ', '-')}.log"
        with log_file.open("wb") as log:
            child = subprocess.Popen(
                [sys.executable, "-m", module, *arguments, *http],
                cwd=self._folder,
                env=settings,
                stdin=subprocess.DEVNULL,
                stdout=output or log,
                stderr=log,
                start_new_session=True,  # Ctrl-C then reaches only us.
                preexec_fn=die_with_parent,
            )
        self._ending.enter_context(child)
        self._ending.callback(child.kill)
        self._running.append(part := Part(name, child, log_file, port))
        return part

    def start_kafka(self, folder: Path, screen: Screen) -> str:
        """Start a broker with Java, and return its address once it serves."""
        with screen.waiting("Starting Kafka") as progress:
            kafka = LocalKafka(folder, progress=progress)
            self._ending.callback(kafka.kill)
            kafka.start()
        if kafka.process:
            self._running.append(Part(KAFKA, kafka.process, kafka.log_file))
        screen.done(f"Apache Kafka {KAFKA_VERSION} runs at {kafka.address}.")
        return kafka.address

    def start_server(self, connection: Connection, key_file: Path) -> None:
        """Create any topics that are missing, and start `blackjack serve` on them."""
        run_on_kafka(connection, create_topics(connection, PARTITIONS))
        self.start(
            SERVER, "serve", *kafka_flags(connection), "--key-file", key_file, port=free_port()
        )

    def check(self) -> None:
        """Raise if a part has died. Kafka is named first, since others may die of its loss."""
        for part in self._running:
            if part.child.poll() is not None:
                raise part.failure()

    async def watch(self) -> None:
        """Check the parts until cancelled."""
        while True:
            self.check()
            await asyncio.sleep(WATCH_SECONDS)

    def await_ready(self) -> None:
        for part in self._running:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while part.port and (cause := _why_not_ready(part.port)):
                self.check()
                if time.monotonic() > deadline:
                    late = f"The {part.name} was not ready in {PATIENCE_SECONDS:g} seconds"
                    raise CannotRun(f"{late}: {printable(cause)}.")
                time.sleep(WATCH_SECONDS)

    def stop(self, *stages: tuple[str, ...]) -> None:
        """Ask the named parts to stop cleanly, one stage after another, while the time lasts."""
        deadline = time.monotonic() + STOP_SECONDS_MAX
        with suppress(subprocess.TimeoutExpired):
            for names in stages:
                children = [part.child for part in self._running if part.name in names]
                for child in children:
                    child.terminate()
                for child in children:
                    child.wait(deadline - time.monotonic())


def kafka_flags(connection: Connection) -> tuple[str, ...]:
    return "--kafka-bootstrap", connection.bootstrap, "--topic-prefix", connection.topic_prefix


def output_of(folder: Path, name: str, *arguments: str | Path) -> str:
    """Run a blackjack command to its end."""
    with Parts(folder) as parts:
        part = parts.start(name, name, *arguments, output=subprocess.PIPE)
        try:
            output, _ = part.child.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise CannotRun(f"'blackjack {name}' took over {PATIENCE_SECONDS:g} seconds.") from None
    if part.child.returncode:
        raise part.failure()
    return output.decode().strip()


def get(port: int, path: str, seconds: float = PATIENCE_SECONDS) -> bytes:
    """Ask a part directly, whatever proxy the environment names."""
    direct = build_opener(ProxyHandler({}))
    with direct.open(f"http://{LOOPBACK}:{port}{path}", timeout=seconds) as answer:
        return bytes(answer.read())


def first_of(error: BaseException) -> BaseException:
    """The error to report, of those that ended a group of tasks."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return CannotRun(str(error)) if isinstance(error, ClientError) else error


def _why_not_ready(port: int) -> str | None:
    try:
        get(port, "/health/ready", seconds=2)
    except HTTPError as refusal:
        with refusal:
            return refusal.read().decode(errors="replace").removeprefix("not ready: ").strip()
    except OSError:
        return "it does not answer"
    return None


def _last_words(log_file: Path) -> str:
    """A part's last log line names the cause of its end. Ours are JSON, and Kafka's are text."""
    line = log_file.read_text(errors="replace").strip().rpartition("\n")[2]
    with suppress(ValueError, KeyError, TypeError):
        said = json.loads(line)
        if said["level"] != "critical":
            return f"The last event in its log is {said['event']}."
        return str(said.get("detail") or said["error"])
    return line.removeprefix("Error: ")
