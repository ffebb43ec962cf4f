"""blackjack local-kafka"""

import time
from contextlib import suppress
from pathlib import Path

import click

from blackjack.common.errors import CannotRun
from blackjack.common.signals import interrupt_on_any_stop
from blackjack.playground.local_kafka.cluster import BROKERS_MAX, LocalCluster


@click.command("local-kafka")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=9092,
    show_default=True,
    help="The first broker's port. Other brokers take the next ports. With 0, each takes "
    "any free port.",
)
@click.option(
    "--brokers",
    type=click.IntRange(1, BROKERS_MAX),
    default=1,
    show_default=True,
    help="The number of brokers. With three or more, the cluster keeps working if you kill one.",
)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="kafka-data",
    show_default=True,
    help="The folder for Kafka's data and log. A later run continues from that data.",
)
def command(port: int, brokers: int, folder: Path) -> None:
    """Run a real Kafka on this machine, for trials, until Ctrl-C.

    It prints its addresses when it is ready, and only this machine can reach them. It needs Java
    17. The first run also needs Maven, to download Kafka.

    \b
    Examples:
      blackjack local-kafka --port 9092 --dir kafka-data
      blackjack local-kafka --brokers 3 --dir cluster-data
    """
    interrupt_on_any_stop()
    cluster = LocalCluster(folder, brokers, port, progress=_say)
    with suppress(KeyboardInterrupt), cluster:
        running = dict(cluster.brokers)
        for node, broker in running.items():
            if brokers > 1 and broker.process:
                _say(f"Broker {node} is process {broker.process.pid}, at {broker.address}")
        click.echo(cluster.address)
        while True:
            time.sleep(0.2)
            for node in [node for node, broker in running.items() if not broker.is_running]:
                log_file = running.pop(node).log_file
                if not running:
                    raise CannotRun(f"Kafka stopped by itself: see {log_file}.")
                _say(f"Broker {node} has stopped: see {log_file}.")


def _say(text: str) -> None:
    click.echo(text, err=True)
