"""blackjack api"""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.options import together
from blackjack.common.cli.settings import file_setting, setting
from blackjack.common.errors import CannotRun
from blackjack.common.settings import HTTP_PORT
from blackjack.notary.signed_log.options import key_option, witness_key_option
from blackjack.record.follower.options import FollowerSetup, follower_options

if TYPE_CHECKING:
    from blackjack.api.evidence import LogAddress
    from blackjack_contracts.receipts.cosignatures import WitnessKey
    from blackjack_contracts.receipts.notes import VerifierKey

DATABASE = "sqlite:///blackjack-api.db"


signed_log_options = together(
    setting("--log", metavar="DIR|URL", help="The signed log, from which receipts are made."),
    key_option(envvar="BLACKJACK_LOG_KEY", show_envvar=True),
    witness_key_option(envvar="BLACKJACK_WITNESS_KEY", show_envvar=True),
)


def log_address(
    log: str | None, log_key: "VerifierKey | None", witness_keys: "tuple[WitnessKey, ...]"
) -> "LogAddress | None":
    from blackjack.api.evidence import LogAddress

    if not log:
        refuse_given(["log_key", "witness_keys"], "without --log")
        return None
    if log_key is None:
        raise CannotRun("--log needs --log-key: the key that 'notary keygen' printed.")
    return LogAddress(log, str(log_key), tuple(map(str, witness_keys)))


@click.command("api", cls=LoggedCommand, short_help="Run the query service and the back office.")
@click.option(
    "--record",
    metavar="FILE",
    help="Read the events from this file or archive, instead of from Kafka.",
)
@setting(
    "--database",
    metavar="URL",
    help=f"The SQLite or PostgreSQL database to fill. The default is {DATABASE}, "
    "or a temporary file if --record is given.",
)
@file_setting(
    "--token-file",
    "A file of bearer tokens, one on each line. "
    "Without it, the service may listen only on loopback.",
)
@signed_log_options
@follower_options(HTTP_PORT)
def command(
    setup: FollowerSetup,
    record: str | None,
    database: str | None,
    token_file: Path | None,
    log: str | None,
    log_key: "VerifierKey | None",
    witness_keys: "tuple[WitnessKey, ...]",
) -> None:
    """Serve the lobby, players' histories, any bet and any round, from the events topic.

    The page at / describes every route, and the back office is at /office/.

    \b
    Examples:
      blackjack api --record events.jsonl
      blackjack api --database postgresql://api@db/blackjack --token-file tokens.txt
    """
    from blackjack.api.app import run_api
    from blackjack.api.guard import Tokens
    from blackjack.common.http_server import is_loopback  # Slow to import.

    if token_file is None and not is_loopback(setup.http_host):
        raise CannotRun("--http-host is not a loopback address, so it needs --token-file too.")
    address = log_address(log, log_key, witness_keys)
    tokens = Tokens(token_file) if token_file else None
    with ExitStack() as stack:
        if record and not database:  # The next run may be of another record.
            folder = stack.enter_context(TemporaryDirectory(prefix="blackjack-api-"))
            database = f"sqlite:///{folder}/api.db"
        run_api(setup, record, database or DATABASE, tokens, address)
