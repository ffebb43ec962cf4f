"""blackjack gateway"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from blackjack.api.cli import log_address, signed_log_options
from blackjack.common.cli.logged import LoggedCommand, give_up
from blackjack.common.cli.options import Decorator, together
from blackjack.common.cli.settings import file_setting, setting
from blackjack.common.cli.web_address import web_address
from blackjack.common.errors import CannotRun
from blackjack.common.settings import HTTP_PORT, exposure_of
from blackjack.common.signals import STOPPED_EARLY, on_stop
from blackjack.record.follower.options import FollowerSetup, follower_options

if TYPE_CHECKING:
    from blackjack_contracts.receipts.cosignatures import WitnessKey
    from blackjack_contracts.receipts.notes import VerifierKey


def _web_address(_: click.Context, __: click.Parameter, url: str | None) -> str | None:
    """The error does not quote the URL, since it may hold a password."""
    if url is None:
        return None
    if address := web_address(url):
        return address
    raise click.BadParameter("it must be like https://HOST/PATH, with no query or fragment.")


def _wallet_options(*, required: bool) -> Decorator:
    return together(
        setting(
            "--wallet-url",
            metavar="URL",
            required=required,
            callback=_web_address,
            help="The base URL of your wallet. "
            "The gateway calls /balance, /debit, /credit and /rollback under it.",
        ),
        file_setting(
            "--wallet-secret-file",
            "A file with the secret (whsec_...) that signs the calls to your wallet.",
            required=required,
        ),
    )


wallet_options = _wallet_options(required=True)


def gateway_options(*, required: bool) -> Decorator:
    """The settings that `doctor` checks too."""
    return together(
        file_setting("--games", "A TOML file that lists the games to offer.", required=required),
        _wallet_options(required=required),
        file_setting(
            "--token-file",
            "A file with the bearer tokens that your own servers send, one on each line.",
            required=required,
        ),
        setting(
            "--ledger",
            metavar="URL",
            default="sqlite:///blackjack-ledger.db",
            help="The SQLite or PostgreSQL database of sessions and unfinished payments. "
            "It can't be rebuilt, so back it up.",
        ),
    )


@click.command(
    "gateway",
    cls=LoggedCommand,
    short_help="Connect players' browsers and your wallet to the tables.",
)
@gateway_options(required=True)
@setting(
    "--database",
    metavar="URL",
    default="sqlite:///blackjack-gateway.db",
    help="The SQLite or PostgreSQL database of screens and histories. "
    "It can be rebuilt from the events.",
)
@setting(
    "--public-url",
    metavar="URL",
    callback=_web_address,
    help="The URL at which browsers reach the gateway. "
    "By default it is the address at which your server asked for the session.",
)
@click.option(
    "--rewind",
    is_flag=True,
    help="After a restore that lost events, make the ledger accept the restored events, and exit. "
    "See docs/recovery.md.",
)
@signed_log_options
@follower_options(HTTP_PORT)
def command(
    setup: FollowerSetup,
    games: Path,
    wallet_url: str,
    wallet_secret_file: Path,
    token_file: Path,
    ledger: str,
    database: str,
    public_url: str | None,
    rewind: bool,
    log: str | None,
    log_key: "VerifierKey | None",
    witness_keys: "tuple[WitnessKey, ...]",
) -> None:
    """Serve players' sessions, and move their money by calling the casino's wallet.

    Let browsers reach only the paths under /play/. The page at / describes every route.

    \b
    Examples:
      blackjack gateway --games games.toml --token-file tokens.txt \\
        --wallet-url https://wallet.internal/blackjack --wallet-secret-file secret.txt
    """
    from blackjack.api.database import parse_url
    from blackjack.api.guard import Tokens
    from blackjack.common import logs
    from blackjack.gateway import app
    from blackjack.gateway.games import read_games
    from blackjack.gateway.rewind import rewind_ledger
    from blackjack.gateway.wallet import read_secrets

    settings = app.Settings(
        read_games(games),
        wallet_url,
        read_secrets(wallet_secret_file),
        Tokens(token_file),
        parse_url(ledger, "--ledger"),
        parse_url(database),
        log_address(log, log_key, witness_keys),
        public_url,
    )
    if settings.ledger == settings.database and settings.ledger.get_backend_name() == "sqlite":
        raise CannotRun("--ledger and --database name the same SQLite file. They need a file each.")
    for detail in filter(None, map(exposure_of, (wallet_secret_file, token_file))):
        logs.log.warning("key_file_exposed", detail=detail)
    if rewind:
        on_stop(lambda: give_up(STOPPED_EARLY))
        rewind_ledger(settings.ledger, setup)
    else:
        app.run_gateway(settings, setup)
