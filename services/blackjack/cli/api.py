"""blackjack api"""

from contextlib import ExitStack
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from blackjack.cli.following import follower_options
from blackjack.cli.logged import LoggedCommand
from blackjack.cli.settings import setting
from blackjack.common.errors import CannotRun

if TYPE_CHECKING:
    from blackjack.follower.setup import FollowerSetup
    from blackjack_api.evidence import LogAddress

HTTP_PORT = 8000
DATABASE = "sqlite:///blackjack-api.db"


@click.command("api", cls=LoggedCommand, short_help="Answer questions about play, over HTTP.")
@click.option(
    "--record", metavar="FILE", help="Follow a journal or an archive, and need no broker."
)
@setting(
    "--database",
    metavar="URL",
    help=f"SQLite or PostgreSQL. By default {DATABASE}, or with --record a temporary file.",
)
@setting(
    "--token-file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Bearer tokens, one on each line. Without it, only loopback may be listened on.",
)
@setting("--log", metavar="DIR_OR_URL", help="The signed log, for receipts.")
@setting("--log-key", metavar="KEY", help="That log's verifier key.")
@follower_options
def command(
    setup: "FollowerSetup",
    record: str | None,
    database: str | None,
    token_file: Path | None,
    log: str | None,
    log_key: str | None,
) -> None:
    """Serve the lobby, players' histories, any bet and any round, from the events topic.

    It listens on port 8000 unless told otherwise, and has its reference at /.

    \b
    Examples:
      blackjack api --record events.jsonl
      blackjack api --database postgresql://api@db/blackjack --token-file tokens.txt
    """
    from blackjack_api.service import run_api  # Slow to import.
    from blackjack_api.tokens import Tokens

    if token_file is None and not _is_loopback(setup.http_host):
        raise CannotRun("--http-host is not a loopback address, so it needs --token-file too.")
    if setup.http_port is None:
        setup = replace(setup, http_port=HTTP_PORT)
    tokens, address = Tokens(token_file) if token_file else None, _log_address(log, log_key)
    with ExitStack() as stack:
        if record and not database:  # The next run may be of another record.
            folder = stack.enter_context(TemporaryDirectory(prefix="blackjack-api-"))
            database = f"sqlite:///{folder}/api.db"
        run_api(setup, record, database or DATABASE, tokens, address)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _log_address(log: str | None, key: str | None) -> "LogAddress | None":
    from blackjack_api.evidence import LogAddress
    from blackjack_contracts.receipts.notes import VerifierKey

    if not log:
        return None
    try:
        VerifierKey.parse(key or "")
    except ValueError:
        raise CannotRun("--log needs --log-key: the key that 'notary keygen' printed.") from None
    return LogAddress(log, key or "")
