"""The doctor's checks of a play gateway's own settings. They change no ledger and move no money."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection as Transaction
from sqlalchemy import inspect

from blackjack.api.database import name_of, parse_url
from blackjack.api.guard import Tokens
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run, run_on_kafka
from blackjack.common.settings import exposure_of
from blackjack.common.terminal.checks import CheckResult, some
from blackjack.gateway import bookkeeper, schema
from blackjack.gateway.calls import Balance
from blackjack.gateway.games import SharedGame, read_games
from blackjack.gateway.ledger import Ledger
from blackjack.gateway.wallet import HttpWallet, Reply, read_secrets
from blackjack.ops.table_list import survey
from blackjack.record.follower.projection import Unavailable
from blackjack.record.progress import Progress
from blackjack_contracts.connection import Connection

_NEW_LEDGER = "The gateway will make it. If you had one, see 'A lost ledger' in docs/recovery.md."
_UNKNOWN_PLAYER = (400, 402, 403, 404, 422)  # A right wallet may answer these for such a player.


class GatewayFlags(NamedTuple):
    games: Path | None
    wallet_url: str | None
    wallet_secret_file: Path | None
    token_file: Path | None
    ledger: str
    player: str
    currency: str


def gateway_results(
    flags: GatewayFlags, connection: Connection | None, archive: str | None
) -> Iterator[CheckResult]:
    """`connection` is None if Kafka can't be used."""
    checks: dict[str, Callable[[GatewayFlags], Iterator[CheckResult]]] = {
        "ledger": _ledger,
        "games": partial(_games, connection=connection, archive=archive),
        "tokens": _tokens,
        "wallet": _wallet,
    }
    for name, check in checks.items():
        try:
            yield from check(flags)
        except (CannotRun, Unavailable) as error:
            yield CheckResult(name, "failed", str(error))


def _ledger(flags: GatewayFlags) -> Iterator[CheckResult]:
    name = name_of(parse_url(flags.ledger, "--ledger"))
    if _tables_in_the_ledger(flags.ledger, set()) is None:
        yield CheckResult("ledger", "warning", f"There is no ledger at {name}.", _NEW_LEDGER)
    else:
        yield CheckResult("ledger", "ok", f"This release can read {name}.")


def _tables_in_the_ledger(address: str, tables: set[str]) -> set[str] | None:
    """Return those of the tables whose events it has read, or None if there is no ledger yet."""
    url = parse_url(address, "--ledger")

    def look(transaction: Transaction) -> set[str] | None:
        if not ledger.is_shared and schema.belongs_to_another_program(transaction):
            raise CannotRun(f"{ledger.name} is not a ledger. Give --ledger a file of its own.")
        if not inspect(transaction).has_table(schema.requests.name):
            return None
        schema.prepare(transaction)  # Its tables exist, so this only checks their version.
        return {table for table in tables if bookkeeper.seq_of(transaction, table)}

    if url.get_backend_name() == "sqlite" and not Path(url.database or "").exists():
        return None
    with closing(Ledger(url)) as ledger:
        return run(ledger.read(look))


def _games(
    flags: GatewayFlags, connection: Connection | None, archive: str | None
) -> Iterator[CheckResult]:
    if flags.games is None:
        yield CheckResult("games", "skipped", "To check the games, give --games.")
        return
    games = read_games(flags.games)
    missing = {game.table for game in games.values() if isinstance(game, SharedGame)}
    with suppress(CannotRun, Unavailable):  # The ledger only saves reading the whole history.
        missing -= _tables_in_the_ledger(flags.ledger, missing) or set()
    if missing and connection is None:
        yield CheckResult(
            "games",
            "skipped",
            "The checks of Kafka must pass first, so that the games' tables can be looked up.",
        )
        return
    if missing and connection:
        opened = survey(connection, Progress(), archive, lambda table: table.id in missing or None)
        missing -= run_on_kafka(connection, opened).keys()
    if missing:
        detail = f"The games file names a table that was never opened: {some(sorted(missing))}."
        yield CheckResult("games", "failed", detail, "Open it with: blackjack table open")
    else:
        yield CheckResult("games", "ok", f"The games file offers {some(list(games))}.")


def _tokens(flags: GatewayFlags) -> Iterator[CheckResult]:
    if flags.token_file is None:
        yield CheckResult("tokens", "skipped", "To check the tokens, give --token-file.")
        return
    Tokens(flags.token_file)
    yield CheckResult("tokens", "ok", f"{flags.token_file} holds the casino's tokens.")
    if detail := exposure_of(flags.token_file):
        yield CheckResult("tokens", "warning", detail)


def _wallet(flags: GatewayFlags) -> Iterator[CheckResult]:
    if flags.wallet_url is None or flags.wallet_secret_file is None:
        yield CheckResult(
            "wallet", "skipped", "To check the wallet, give --wallet-url and --wallet-secret-file."
        )
        return
    wallet = HttpWallet(flags.wallet_url, read_secrets(flags.wallet_secret_file))
    try:
        balance = Balance(player=flags.player, currency=flags.currency)
    except ValidationError as error:
        fault = error.errors()[0]
        raise CannotRun(f"--{fault['loc'][0]}: {fault['msg']}.") from None

    async def ask() -> Reply:
        async with wallet:
            return await wallet.call(balance)

    reply, asked = run(ask()), f"/balance for {flags.player!r} in {flags.currency}"
    if reply.is_done:
        yield CheckResult("wallet", "ok", f"The wallet answers {asked}.")
    elif reply.status in _UNKNOWN_PLAYER:
        mend = "Name an account that it knows with --player and --currency, or check --wallet-url."
        yield CheckResult(
            "wallet", "warning", f"The wallet refused {asked}: {reply.trouble}.", mend
        )
    else:
        mend = "Check --wallet-url, and that the wallet has the same secret and the right time."
        yield CheckResult(
            "wallet", "failed", f"The wallet failed to answer {asked}: {reply.trouble}.", mend
        )
    if detail := exposure_of(flags.wallet_secret_file):
        yield CheckResult("wallet", "warning", detail)
