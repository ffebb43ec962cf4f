"""blackjack local-kafka"""

from contextlib import suppress
from pathlib import Path

import click

from blackjack.cli.stopping import interrupt_on_any_stop
from blackjack.errors import CannotRun
from blackjack.local_kafka.broker import LocalKafka


@click.command("local-kafka")
@click.option("--port", type=click.IntRange(0, 65535), default=9092, show_default=True)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="kafka-data",
    show_default=True,
    help="Where it keeps its data and its log. A later run goes on from them.",
)
def command(port: int, folder: Path) -> None:
    """Run a real single-node Kafka on loopback, until Ctrl-C.

    It prints its address when it is ready. It needs Java 17, and Maven for the first run.

    \b
    Example:
      blackjack local-kafka --port 9092 --dir kafka-data
    """
    interrupt_on_any_stop()
    kafka = LocalKafka(folder, port, progress=lambda step: click.echo(step, err=True))
    with suppress(KeyboardInterrupt), kafka:
        click.echo(kafka.address)
        if kafka.process:
            kafka.process.wait()
        raise CannotRun(f"Kafka stopped by itself: see {kafka.log_file}.")
