"""One Kafka process, with its data in one folder. A lone broker is its own controller."""

import base64
import random
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from blackjack.common.durable import make_folder
from blackjack.common.errors import CannotRun
from blackjack.playground.local_kafka.children import die_with_parent
from blackjack.playground.local_kafka.jars import Progress, fetch_jars

LOOPBACK = "127.0.0.1"
HEAP = "512m"
START_SECONDS_MAX = 120
STOP_SECONDS_MAX = 20

_SETTINGS_FILE = "server.properties"
_EVERY_NODE = {
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENT",
    "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.num.partitions": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.cleaner.dedupe.buffer.size": str(16 * 2**20),
}
# These are below the ephemeral ports, which any connection could take before the server is up.
_PORTS = range(20_000, 32_768)
_untried_ports = iter(random.sample(_PORTS, len(_PORTS)))


def free_port() -> int:
    """Return a port that nothing listens on, and that this process has not been given before."""
    for port in _untried_ports:
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise CannotRun(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free on {LOOPBACK}.")


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def node_settings(node: int, port: int, voters: dict[int, int]) -> dict[str, str]:
    """Return a node's own settings. `voters` has each controller's port, by its node."""
    listeners = [f"CLIENT://{LOOPBACK}:{port}"]
    if node in voters:
        listeners.append(f"CONTROLLER://{LOOPBACK}:{voters[node]}")
    replicas = len(voters)
    return {
        "node.id": str(node),
        "process.roles": "broker,controller" if node in voters else "broker",
        "listeners": ",".join(listeners),
        "advertised.listeners": listeners[0],
        "controller.quorum.voters": ",".join(f"{n}@{LOOPBACK}:{p}" for n, p in voters.items()),
        "offsets.topic.replication.factor": str(replicas),
        "transaction.state.log.replication.factor": str(replicas),
        "transaction.state.log.min.isr": str(min(2, replicas)),
    }


class LocalKafka:
    """`settings` override the broker's own. `format_options` go to Kafka's storage tool."""

    def __init__(
        self,
        folder: Path,
        port: int = 0,
        *,
        settings: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
        progress: Progress = lambda _: None,
        cluster_id: str | None = None,
    ) -> None:
        self.folder = folder.resolve()
        self.port = port or free_port()
        self.log_file = self.folder / "kafka.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._settings = dict(settings or {})
        self._format_options = format_options
        self._progress = progress
        self._cluster_id = cluster_id or new_cluster_id()

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once the broker serves. A stopped broker starts again with its data."""
        self.prepare()
        self.launch()
        self.wait_until_serving()

    def prepare(self) -> None:
        self._check_port()
        try:
            self._write_settings()
            self.log_file.write_bytes(b"")
        except OSError as error:
            raise CannotRun(f"Can't use the folder {self.folder}: {error.strerror}.") from None

    def launch(self) -> None:
        """Start the process only: a cluster's first node can't serve before the others run."""
        jars = fetch_jars(self._progress)
        self._progress("Starting Kafka")
        try:
            if not (self.folder / "data" / "meta.properties").exists():
                options = [f"--cluster-id={self._cluster_id}", "-c", _SETTINGS_FILE]
                options += self._format_options
                tool = self._java(jars, "kafka.tools.StorageTool", "format", *options)
                with suppress(subprocess.TimeoutExpired):
                    tool.wait(START_SECONDS_MAX)
                if tool.returncode != 0:
                    raise self._failure("could not prepare its folder")
            self._java(jars, "kafka.Kafka", _SETTINGS_FILE)
        except BaseException:
            self.kill()
            raise

    def wait_until_serving(self) -> None:
        deadline = time.monotonic() + START_SECONDS_MAX
        try:
            while b"Kafka Server started" not in self.log_file.read_bytes():
                if not self.is_running:
                    raise self._failure("stopped while starting")
                if time.monotonic() > deadline:
                    raise self._failure(f"did not start in {START_SECONDS_MAX} seconds")
                time.sleep(0.1)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        try:
            if self.process:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(STOP_SECONDS_MAX)
        finally:
            self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def _check_port(self) -> None:
        try:
            socket.create_server((LOOPBACK, self.port)).close()
        except OSError:
            raise CannotRun(f"Port {self.port} is in use: choose another --port.") from None

    def _write_settings(self) -> None:
        settings = _EVERY_NODE | node_settings(1, self.port, {1: free_port()}) | self._settings
        make_folder(self.folder)
        path = self.folder / _SETTINGS_FILE
        path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def _java(self, jars: Path, *arguments: str) -> subprocess.Popen[bytes]:
        java = ["java", f"-Xmx{HEAP}", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [*java, "-cp", f"{jars}/*", *arguments],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C then reaches only us, so clients stop first.
                preexec_fn=die_with_parent,
            )
        return self.process

    def _failure(self, what: str) -> CannotRun:
        lines = self.log_file.read_text(errors="replace").splitlines()
        cause = next((line for line in lines if "Exception" in line or "Error" in line), "")
        return CannotRun(f"Kafka {what}: see {self.log_file}. {cause[:300]}".strip())
