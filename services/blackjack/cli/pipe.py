"""blackjack pipe"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click
import structlog

from blackjack.cli.settings import key_file_option
from blackjack.embedded.house import House
from blackjack.embedded.journal import Journal
from blackjack.embedded.pipe import run_pipe
from blackjack.errors import CannotRun
from blackjack.host.keyfile import create_key_file, load_keyring
from blackjack.host.keys import Keyring, new_key
from blackjack.logs import configure_logs

log = structlog.get_logger()


@click.command("pipe")
@click.argument("commands", type=click.File("rb"), default="-")
@click.option(
    "--journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append the events here before they are printed, and go on from those already there.",
)
@click.option(
    "--clock",
    type=click.Choice(["wall", "commands"]),
    default="wall",
    show_default=True,
    help="With 'commands', the lines' time is the only clock, and only expire lines end windows.",
)
@key_file_option
def command(commands: BinaryIO, journal: Path | None, clock: str, key_file: Path | None) -> None:
    """Run tables without Kafka: commands as JSON Lines in, events out.

    Dead letters go to the log, and make the exit status 1. With no --key-file the key is kept
    beside the journal, in JOURNAL.key, or with no journal is made for this run alone.

    \b
    Example:
      echo '{"type":"open_table","id":"1","table":"roma","mode":"live","currency":"EUR"}' |
        blackjack pipe --journal events.jsonl
    """
    configure_logs()
    try:
        with ExitStack() as stack:
            opened = stack.enter_context(Journal(journal)) if journal else None
            house = House(_keyring(key_file, opened), opened, commands_clock=clock == "commands")
            dead_letters = run_pipe(house, commands.fileno(), sys.stdout.buffer)
    except CannotRun as error:
        log.critical("cannot_run", detail=str(error))
        sys.exit(2)
    sys.exit(1 if dead_letters else 0)


def _keyring(key_file: Path | None, journal: Journal | None) -> Keyring:
    if key_file:
        return load_keyring(key_file)
    if journal is None:
        return Keyring(new_key())
    beside = journal.path.with_name(journal.path.name + ".key")
    if not beside.exists():
        if journal.size:  # A new key would halt every table in it.
            raise CannotRun(
                f"The journal {journal.path} is not empty, and {beside} is missing. Name its key "
                "with --key-file. If that is lost, name a new one, and void the open rounds."
            )
        log.info("key_file_created", path=str(beside), key_id=create_key_file(beside))
    return load_keyring(beside)
