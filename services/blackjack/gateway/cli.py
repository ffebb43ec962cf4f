"""blackjack gateway"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

import click

from blackjack.api.cli import log_address, signed_log_options
from blackjack.common.cli.logged import LoggedCommand, give_up
from blackjack.common.cli.options import Decorator, together
from blackjack.common.cli.settings import file_setting, setting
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
    with suppress(ValueError):
        parts = urlsplit(url := url.strip())
        is_plain = url.isascii() and url.isprintable() and not set(url) & set("?# ")
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")  # It raises at an empty or overlong label.
            _require_basic_login(parts)
            return url.rstrip("/")
    raise click.BadParameter("it must be like https://HOST/PATH, with no query or fragment.")


def _require_basic_login(parts: SplitResult) -> None:
    """The HTTP client would refuse such a login only at each call."""
    user, password = (unquote(each or "") for each in (parts.username, parts.password))
    if ":" in user or any(ord(char) > 255 for char in user + password):
        raise click.BadParameter("its user and password must be Latin-1, with no ':' in the user.")


def _wallet_options(*, required: bool) -> Decorator:
    return together(
        setting(
            "--wallet-url",
            metavar="URL",
            required=required,
            callback=_web_address,
            help="The casino's wallet. Its calls are /balance, /debit, /credit and /rollback.",
        ),
        file_setting(
            "--wallet-secret-file", "The whsec_ secret that signs them.", required=required
        ),
    )


wallet_options = _wallet_options(required=True)


def gateway_options(*, required: bool) -> Decorator:
    """The settings that `doctor` checks too."""
    return together(
        file_setting("--games", "The games to offer, in TOML.", required=required),
        _wallet_options(required=required),
        file_setting(
            "--token-file", "The casino's bearer tokens, one on each line.", required=required
        ),
        setting(
            "--ledger",
            metavar="URL",
            default="sqlite:///blackjack-ledger.db",
            help="Sessions and money in flight, in SQLite or PostgreSQL. It can't be rebuilt.",
        ),
    )


@click.command(
    "gateway", cls=LoggedCommand, short_help="Let players play, with the casino's wallet."
)
@gateway_options(required=True)
@setting(
    "--database",
    metavar="URL",
    default="sqlite:///blackjack-gateway.db",
    help="The screens and histories, as for 'api'. It can be rebuilt.",
)
@setting(
    "--public-url",
    metavar="URL",
    callback=_web_address,
    help="Where browsers reach the gateway. By default, where the casino asked for the session.",
)
@click.option(
    "--rewind",
    is_flag=True,
    help="After a fork, make the ledger accept restored events, and exit. See docs/recovery.md.",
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

    Expose only /play/ to browsers. It has its reference at /.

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
        raise CannotRun("--ledger and --database need a file each.")
    for detail in filter(None, map(exposure_of, (wallet_secret_file, token_file))):
        logs.log.warning("key_file_exposed", detail=detail)
    if rewind:
        on_stop(lambda: give_up(STOPPED_EARLY))
        rewind_ledger(settings.ledger, setup)
    else:
        app.run_gateway(settings, setup)
