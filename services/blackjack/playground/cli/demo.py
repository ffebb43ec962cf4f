"""blackjack demo"""

import sys
from pathlib import Path

import click

from blackjack.common.signals import interrupt_on_any_stop

ROUNDS_MAX = 100  # That many take some minutes to watch.


@click.command("demo")
@click.option(
    "--rounds",
    type=click.IntRange(1, ROUNDS_MAX),
    default=3,
    show_default=True,
    help="Of each game.",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep the events in this new file instead.",
)
@click.option("--embedded", is_flag=True, help="Run the tables in this process, without Kafka.")
@click.option(  # This reads no variable, since one could name a production cluster.
    "--kafka-bootstrap",
    "broker",
    metavar="HOST:PORT",
    help="Use this Kafka, on topics that are made for the run and deleted after it.",
)
def command(rounds: int, record: Path | None, embedded: bool, broker: str | None) -> None:
    """Watch bots play both games, then audit, sign and look up what they played.

    It starts a Kafka of its own with Docker, or with Java and Maven. With neither, it runs the
    same tables in this process. It leaves nothing running, and keeps the record, its signed log
    and a receipt in a temporary folder.

    \b
    Examples:
      blackjack demo
      blackjack demo --embedded --rounds 10 --record demo.jsonl
    """
    if embedded and broker:
        raise click.UsageError("Choose one of --embedded and --kafka-bootstrap.")
    stopped_by = interrupt_on_any_stop()
    try:
        from blackjack.playground.demo.run import run_demo  # Slow to import.

        passed = run_demo(rounds, record, embedded=embedded, broker=broker)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing is left running.", err=True)
        sys.exit(128 + stopped_by())
    sys.exit(0 if passed else 1)
