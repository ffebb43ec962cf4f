"""blackjack pipe"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click

from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import key_file_option
from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.journal import Journal
from blackjack.serve.runtime.journal_key import own_keyring
from blackjack.serve.runtime.keyfile import load_keyring
from blackjack.serve.runtime.pipe import run_pipe


@click.command("pipe", cls=LoggedCommand)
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
    """Run tables without Kafka.

    Commands come in as JSON Lines, from COMMANDS or standard input, and events go out.

    Dead letters go to the log, and make the exit status 1. With no --key-file the key is kept
    beside the journal, in JOURNAL.key, or with no journal is made for this run alone.

    \b
    Example:
      echo '{"type":"open_table","id":"1","table":"roma","mode":"live","currency":"EUR"}' |
        blackjack pipe --journal events.jsonl
    """
    with ExitStack() as stack:
        opened = stack.enter_context(Journal(journal)) if journal else None
        keyring = load_keyring(key_file) if key_file else own_keyring(opened)
        house = House(keyring, opened, commands_clock=clock == "commands")
        dead_letters = run_pipe(house, commands.fileno(), sys.stdout.buffer)
    sys.exit(1 if dead_letters else 0)
