"""blackjack digest"""

import json

import click

from blackjack.common.cli.options import json_option
from blackjack.serve.digest import digest_of, file_hashes, listing_of


@click.command("digest")
@json_option
def command(as_json: bool) -> None:
    """Print a SHA-256 of the installed software, and of each file in it.

    The files are listed as sha256sum lists them. The last line has the digest, which is the
    SHA-256 of the lines above it. 'blackjack serve' logs the same digest.

    It covers the source and data files of blackjack and blackjack_contracts. It does not cover
    bytecode, libraries, the interpreter, settings, or a table's rules, which have their rules_id.

    \b
    Examples:
      blackjack digest
      blackjack digest --json
    """
    hashes = file_hashes()
    if as_json:
        click.echo(json.dumps({"v": 1, "digest": digest_of(hashes), "files": hashes}))
    else:
        click.echo(listing_of(hashes) + f"# digest: {digest_of(hashes)}".encode())
