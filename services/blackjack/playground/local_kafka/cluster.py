"""Several Kafka processes as one cluster. The first three are its controllers too."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from blackjack.common.errors import CannotRun
from blackjack.playground.local_kafka.broker import (
    LocalKafka,
    free_port,
    new_cluster_id,
    node_settings,
)
from blackjack.playground.local_kafka.jars import Progress

BROKERS_MAX = 9  # Each takes over half a gigabyte.
CONTROLLERS_MAX = 3


class LocalCluster:
    """The brokers listen on `port` and those after it, or with 0 on any that are free."""

    def __init__(
        self,
        folder: Path,
        brokers: int,
        port: int = 0,
        *,
        settings: Mapping[str, str] | None = None,
        progress: Progress = lambda _: None,
    ) -> None:
        # One broker keeps its data in the folder itself.
        homes = [folder / f"broker-{n}" for n in range(1, brokers + 1)] if brokers > 1 else [folder]
        cluster_id = _cluster_id(folder, homes)
        if port + brokers > 2**16:
            raise CannotRun(
                f"{brokers} brokers need the ports after {port}: choose a lower --port."
            )
        ports = [port + n if port else free_port() for n in range(brokers)]
        voters = {node: free_port() for node in range(1, min(brokers, CONTROLLERS_MAX) + 1)}
        # This is how long a marker that is sent to a hung broker holds up its transaction.
        shared = {"request.timeout.ms": "10000", **(settings or {})}
        self.brokers = {
            node: LocalKafka(
                home,
                client_port,
                settings=node_settings(node, client_port, voters) | shared,
                progress=progress if node == 1 else lambda _: None,
                cluster_id=cluster_id,
            )
            for node, (home, client_port) in enumerate(zip(homes, ports, strict=True), 1)
        }

    @property
    def address(self) -> str:
        return ",".join(broker.address for broker in self.brokers.values())

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            stack.callback(self.kill)
            # A broker needs the controllers in order to stop gently, so the last two are killed.
            for node in sorted(self.brokers, reverse=True):
                if node > 2 or len(self.brokers) == 1:
                    self.brokers[node].stop()

    def start(self) -> None:
        """Start the brokers that aren't running, and return once they all serve."""
        stopped = [broker for broker in self.brokers.values() if not broker.is_running]
        try:
            for broker in stopped:
                broker.prepare()
            for broker in stopped:
                broker.launch()
            for broker in stopped:
                broker.wait_until_serving()
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        for broker in self.brokers.values():
            broker.kill()


def _cluster_id(folder: Path, homes: list[Path]) -> str:
    """Return the id of the cluster whose data is in the folder, or else a new id."""
    found = [*folder.glob("data/meta.properties"), *folder.glob("broker-*/data/meta.properties")]
    if not found:
        return new_cluster_id()
    was = len([*folder.glob("broker-*")]) or 1
    if was != len(homes):
        raise CannotRun(f"{folder} holds another cluster: use --brokers {was}, or another --dir.")
    named = re.search(r"^cluster\.id=(.*)$", found[0].read_text(errors="replace"), re.MULTILINE)
    return named[1] if named else new_cluster_id()
