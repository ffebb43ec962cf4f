"""blackjack up"""

from pathlib import Path

import click

from blackjack.common.settings import HTTP_PORT
from blackjack.common.signals import interrupt_on_any_stop


def _folder(_: click.Context, __: click.Parameter, name: str | None) -> Path | None:
    if name == "":  # It would mean the current folder.
        raise click.BadParameter(
            "the folder's name is empty. If it comes from a variable, check that the "
            "variable is set."
        )
    return None if name is None else Path(name)


@click.command("up")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False),
    callback=_folder,
    help="Keep the casino's data in this folder, so that the next run continues from it. "
    "Without this flag, nothing is kept.",
)
@click.option("--embedded", is_flag=True, help="Run without Kafka, even if Java is installed.")
@click.option(  # This reads no variable, since those are meant for a real casino.
    "--http-port",
    "port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    default=HTTP_PORT,
    show_default=True,
    help="The port at which your browser finds the table. With 0 it takes any free port.",
)
def command(folder: Path | None, embedded: bool, port: int) -> None:
    """Run the whole casino on this machine, with play money, until Ctrl-C.

    It prints two addresses to open in a browser: first the table's, and then the back office's.
    Only this machine can reach them.

    It starts Kafka, the server, the gateway, an example wallet, the query service, the notary and
    the archive. Kafka needs Java 17 and Maven. If they are missing, the casino runs without Kafka.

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
