"""blackjack keys"""

from pathlib import Path

import click

from blackjack.serve.runtime.keyfile import activate_key, add_key, create_key_file

_file = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))


@click.group("keys")
def command() -> None:
    """Make and rotate the secret master keys, from which every shuffle is derived.

    Rotate a key in two steps, so that a rolling restart is safe. First run 'keys add', and restart
    every 'blackjack serve'. Then run 'keys activate', and restart them again.

    \b
    Example:
      blackjack keys new keys.json
    """


@command.command()
@_file
def new(file: Path) -> None:
    """Make a key file that only you can read.

    \b
    Example:
      blackjack keys new keys.json
    """
    click.echo(f"Made {file} with key {create_key_file(file)}. Keep it secret, and back it up.")


@command.command()
@_file
def add(file: Path) -> None:
    """Add a key to the file, without using it yet.

    \b
    Example:
      blackjack keys add keys.json
    """
    key_id = add_key(file)
    click.echo(
        f"Added key {key_id}. Restart every 'blackjack serve' with this file, and then run: "
        f"blackjack keys activate {file}"
    )


@command.command()
@_file
@click.argument("key_id", required=False)
def activate(file: Path, key_id: str | None) -> None:
    """Use a key for new rounds.

    It activates the newest key in FILE, unless KEY_ID names another.

    \b
    Example:
      blackjack keys activate keys.json
    """
    click.echo(
        f"Key {activate_key(file, key_id)} is active in the file. Restart every 'blackjack "
        "serve' to start using it."
    )
