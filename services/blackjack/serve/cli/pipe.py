"""`blackjack pipe`: commands come in as JSON Lines, and events go out."""

import os
import select
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click
import structlog

from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import key_file_option
from blackjack.common.errors import CannotRun
from blackjack.record.lines import CHUNK_BYTES, LineSplitter
from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.journal import Journal, own_keyring
from blackjack.serve.runtime.keyfile import load_keyring

log = structlog.get_logger()


@click.command("pipe", cls=LoggedCommand)
@click.argument("commands", type=click.File("rb"), default="-")
@click.option(
    "--journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Append the events to this file before they are printed. A later run continues from the "
    "events in it.",
)
@click.option(
    "--clock",
    type=click.Choice(["wall", "commands"]),
    default="wall",
    show_default=True,
    help="Where time comes from. With 'commands', it comes only from each command's time field, "
    "and a window ends only when you send an expire command.",
)
@key_file_option
def command(commands: BinaryIO, journal: Path | None, clock: str, key_file: Path | None) -> None:
    """Run tables without Kafka, on commands from a file or standard input.

    It reads commands as JSON Lines from COMMANDS or standard input, and prints the events. A
    command that reaches no table is logged, and makes the exit status 1.

    Without --key-file, the master key is kept beside the journal, in JOURNAL.key. With no journal
    either, a key is made for this run alone.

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


def run_pipe(house: House, source: int, output: BinaryIO) -> int:
    """Serve the descriptor `source` to its end, and return how many lines were dead letters."""
    splitter, dead_letters, is_open = LineSplitter(), 0, True
    while True:
        _print(house.commit(), output)
        if not is_open:
            return dead_letters
        if select.select([source], [], [], house.seconds_to_next_expiry())[0]:
            chunk = os.read(source, CHUNK_BYTES)
            is_open = bool(chunk)
            for number, line in splitter.feed(chunk):
                if letter := house.take(line):
                    dead_letters += 1
                    fields = letter.model_dump(exclude_none=True, exclude={"v"})
                    log.warning("dead_letter", line=number, cause=letter.id, **fields)
        house.expire_due_windows()


def _print(events: bytes, output: BinaryIO) -> None:
    try:
        output.write(events)
        output.flush()
    except OSError as error:
        raise CannotRun(f"Can't print the events: {error.strerror}.") from None
