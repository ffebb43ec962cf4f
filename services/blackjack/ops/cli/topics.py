"""blackjack topics"""

import click

from blackjack.common.cli.settings import kafka_options
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.wording import counted
from blackjack.ops.topics import PARTITIONS_MAX, REPLICAS, create_topics
from blackjack_contracts.connection import Connection


@click.group("topics")
def command() -> None:
    """Set up the Kafka topics.

    \b
    Example:
      blackjack topics create --partitions 12
    """


@command.command()
@click.option(
    "--partitions",
    type=click.IntRange(1, PARTITIONS_MAX),
    required=True,
    help="The number of partitions in each topic. To change it later, you must copy the "
    "events to new topics with 'blackjack archive restore'.",
)
@click.option(
    "--replicas",
    type=click.IntRange(min=1),
    help=f"The number of replicas of each partition.  [default: {REPLICAS}, of which two "
    "must be in sync, or as many as there are brokers if that is fewer]",
)
@click.option(
    "--compression",
    type=click.Choice(["zstd", "lz4", "snappy", "gzip"]),
    help="Have the brokers compress the events. Every consumer must then support that codec.",
)
@kafka_options
def create(
    connection: Connection, partitions: int, replicas: int | None, compression: str | None
) -> None:
    """Create the topics, or check those that exist.

    \b
    Example:
      blackjack topics create --partitions 12 --kafka-bootstrap localhost:9092
    """
    created = run_on_kafka(connection, create_topics(connection, partitions, replicas, compression))
    for topic in connection.topics.all:
        click.echo(f"{'created' if topic in created.topics else 'checked'}  {topic}")
    if compression and compression != created.compression:
        click.echo(
            f"Note: {connection.topics.events} keeps its compression.type={created.compression}. "
            "Change that with kafka-configs.",
            err=True,
        )
    for topic, count in created.other_replicas.items():
        click.echo(
            f"Note: {topic} keeps its {counted(count, 'replica')}. "
            "Change that with kafka-reassign-partitions.",
            err=True,
        )
    if created.topics and created.replicas < REPLICAS:
        click.echo(
            f"Note: the topics have {created.replicas} of the {REPLICAS} replicas that "
            "real money needs.",
            err=True,
        )
