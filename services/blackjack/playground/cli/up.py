"""blackjack up"""

from pathlib import Path

import click

from blackjack.common.settings import HTTP_PORT
from blackjack.common.signals import interrupt_on_any_stop


def _folder(_: click.Context, __: click.Parameter, name: str | None) -> Path | None:
    if name == "":  # It would mean the current folder.
        raise click.BadParameter("it is empty. Is it in a variable that is not set?")
    return None if name is None else Path(name)


@click.command("up")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False),
    callback=_folder,
    help="Keep the data here, and go on from it. Without it, nothing is kept.",
)
@click.option("--embedded", is_flag=True, help="Run without Kafka, even if Java is here.")
@click.option(  # This reads no variable, since those are meant for a real casino.
    "--http-port",
    "port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    default=HTTP_PORT,
    show_default=True,
    help="The table's port. 0 takes any free one.",
)
def command(folder: Path | None, embedded: bool, port: int) -> None:
    """Run the whole casino on this machine, with play money, until Ctrl-C.

    It starts Kafka, the server, the gateway, a wallet, the query service, the notary and the
    archive. Without Java, it runs the same without Kafka. It listens only on loopback, and prints
    the table's address and then the back office's.

    \b
    Examples:
      blackjack up
      blackjack up --embedded --dir casino --http-port 8080
    """
    interrupt_on_any_stop()
    try:
        from blackjack.playground.up.run import run_up  # Slow to import.

        run_up(folder, port, embedded=embedded)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing is left running.", err=True)
