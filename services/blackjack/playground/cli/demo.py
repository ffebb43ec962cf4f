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
    help="The number of rounds to play in each of the two games.",
)
@click.option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the events to this new file, instead of the temporary folder.",
)
@click.option("--embedded", is_flag=True, help="Run the tables in this process, without Kafka.")
@click.option(  # This reads no variable, since one could name a production cluster.
    "--kafka-bootstrap",
    "broker",
    metavar="HOST:PORT",
    help="Use the Kafka at this address. The demo makes its own topics there, and "
    "deletes them afterwards.",
)
def command(rounds: int, record: Path | None, embedded: bool, broker: str | None) -> None:
    """Watch bots play both games, and then see their rounds audited.

    The demo starts its own Kafka, with Docker or with Java and Maven. If it finds neither, it runs
    the same tables without Kafka.

    It leaves nothing running. It keeps the events, a signed log of the rounds and one player's
    receipt in a temporary folder, so that you can check them yourself.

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
