"""An example of a seamless wallet: the four calls of `blackjack gateway`, with books in SQLite.

It imports nothing of this project, so copy the file and make it your own. It keeps three rules:

1. A `transaction` is booked once, together with its money. A repeat gets the first status.
2. A debit's credit and its rollback have the same `transaction`, so only the first one counts.
3. A rollback may come before its debit. It then moves nothing, and the debit is refused.
"""

import asyncio
import csv
import hmac
import signal
import sqlite3
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import TextIO

import click
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

FORMAT = 1
OPENING_BALANCE = 100_000  # Play money, in minor units. A real wallet opens an account with 0.
CLOCK_SKEW_SECONDS_MAX = 300  # An older call may be a recording that somebody sends again.

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE accounts (
    player TEXT, currency TEXT, balance INTEGER NOT NULL, blocked INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (player, currency)
);
CREATE TABLE transactions (
    id TEXT PRIMARY KEY, call TEXT NOT NULL, player TEXT NOT NULL, currency TEXT NOT NULL,
    round_id TEXT NOT NULL, status INTEGER NOT NULL, moved INTEGER NOT NULL
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Account(BaseModel, strict=True):
    """These models name only the fields that this wallet uses, and ignore all others."""

    player: str
    currency: str


class Transfer(Account):
    transaction: str
    amount: int = Field(ge=0, lt=2**53)
    round_id: str


class Close(Transfer):
    debit: str


class Books:
    """Call the four handlers inside `transaction()`. All but `balance` return an HTTP status."""

    def __init__(self, path: Path, opening_balance: int = OPENING_BALANCE) -> None:
        self._opening_balance = opening_balance
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)  # SQLite would let every user read it.
        self._db = sqlite3.connect(path, isolation_level=None)
        if not self._number("SELECT count(*) FROM sqlite_master"):
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.executescript(_TABLES)
        if self._number("PRAGMA user_version") != FORMAT or not self._number(
            "SELECT count(*) FROM sqlite_master WHERE name = 'transactions'"
        ):
            self.close()
            raise ValueError(f"{path} is not this wallet's books in format {FORMAT}")
        self._db.execute("PRAGMA synchronous = FULL")  # A 200 must survive a power cut.

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The lock comes first, so that two copies of a call can't both find that it is new."""
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:  # Commits, or rolls back on any error.
            yield

    def balance(self, account: Account) -> int:
        key = account.player, account.currency
        opening = *key, self._opening_balance
        self._db.execute("INSERT OR IGNORE INTO accounts VALUES (?, ?, ?, 0)", opening)
        return self._number("SELECT balance FROM accounts WHERE player = ? AND currency = ?", *key)

    def debit(self, call: Transfer) -> int:
        if status := self._status_of(call.transaction):
            return status
        blocked = self._number("SELECT max(blocked) FROM accounts WHERE player = ?", call.player)
        if blocked or self._status_of(f"close-{call.transaction}"):
            return self._book("debit", call, 403, 0)
        if self.balance(call) < call.amount:
            return self._book("debit", call, 402, 0)
        return self._book("debit", call, 200, -call.amount)

    def credit(self, call: Close) -> int:
        payout = call.amount if self._status_of(call.debit) == 200 else 0
        return self._status_of(call.transaction) or self._book("credit", call, 200, payout)

    def rollback(self, call: Close) -> int:
        taken = self._number("SELECT -moved FROM transactions WHERE id = ?", call.debit)
        return self._status_of(call.transaction) or self._book("rollback", call, 200, taken)

    def write_csv(self, file: TextIO) -> None:
        """Write each debit that took money, with what closed it, for `audit reconcile`."""
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("id", "currency", "debit_minor", "credit_minor"))
        rows = self._db.execute("""
            SELECT debit.id, debit.currency, -debit.moved, closing.moved FROM transactions debit
            LEFT JOIN transactions closing ON closing.id = 'close-' || debit.id
            WHERE debit.call = 'debit' AND debit.status = 200 ORDER BY debit.rowid
        """)
        writer.writerows(rows)

    def _book(self, name: str, call: Transfer, status: int, moved: int) -> int:
        key = call.player, call.currency
        row = call.transaction, name, *key, call.round_id, status, moved
        self._db.execute("INSERT INTO transactions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        change = "UPDATE accounts SET balance = balance + ? WHERE player = ? AND currency = ?"
        self._db.execute(change, (moved, *key))
        return status

    def _status_of(self, transaction: str) -> int:
        return self._number("SELECT status FROM transactions WHERE id = ?", transaction)

    def _number(self, query: str, *values: object) -> int:
        """The one number that the query finds, or 0."""
        return next((row[0] or 0 for row in self._db.execute(query, values).fetchall()), 0)


def is_signed(headers: Mapping[str, str], body: bytes, keys: Sequence[bytes]) -> bool:
    """Check a call as Standard Webhooks specifies. It has a library for most languages."""
    try:
        id_, seconds = headers["webhook-id"], headers["webhook-timestamp"]
        is_recent = abs(int(time.time()) - int(seconds)) <= CLOCK_SKEW_SECONDS_MAX
        content, given = f"{id_}.{seconds}.".encode() + body, headers["webhook-signature"].encode()
    except (KeyError, ValueError):
        return False
    right = [b"v1," + b64encode(hmac.digest(key, content, "sha256")) for key in keys]
    return is_recent and any(hmac.compare_digest(a, b) for a in given.split() for b in right)


@asynccontextmanager
async def serving(books: Books, keys: Sequence[bytes], port: int = 0) -> AsyncIterator[str]:
    """Answer the calls on a loopback port, by default a free one, and yield the wallet's URL."""

    async def answer(request: web.Request) -> web.Response:
        body = await request.read()
        if not is_signed(request.headers, body, keys):
            return web.json_response({"error": "The signature is wrong or old."}, status=401)
        try:
            with books.transaction():
                status, balance = handle(books, request.match_info["call"], body)
        except ValidationError as error:
            return web.json_response({"error": str(error)}, status=400)
        return web.json_response({"balance": balance}, status=status)  # Only after the commit.

    app = web.Application()
    app.router.add_post("/{call:balance|debit|credit|rollback}", answer)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def handle(books: Books, name: str, body: bytes) -> tuple[int, int]:
    """Do one call, and return its status and the balance after it."""
    account, status = Account.model_validate_json(body), 200
    books.balance(account)  # This opens a new account.
    if name == "debit":
        status = books.debit(Transfer.model_validate_json(body))
    elif name == "credit":
        status = books.credit(Close.model_validate_json(body))
    elif name == "rollback":
        status = books.rollback(Close.model_validate_json(body))
    return status, books.balance(account)


def read_keys(path: Path) -> list[bytes]:
    """The file has a secret on each line: whsec_, and then the key in base64."""
    lines = [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    texts = [line.partition("whsec_")[2] for line in lines if line and not line.startswith("#")]
    with suppress(ValueError):
        keys = [b64decode(text + "=" * (-len(text) % 4), validate=True) for text in texts]
        if keys and all(keys):
            return keys
    raise ValueError(f"each line of {path} must be whsec_ and then a key in base64, in UTF-8")


async def _serve_until_stopped(books: Books, keys: Sequence[bytes], port: int) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with serving(books, keys, port) as url:
        click.echo(f"The wallet is at {url}")
        await stopped.wait()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--secret-file", type=click.Path(path_type=Path), help="The gateway's whsec_ secret.")
@click.option("--port", type=click.IntRange(0, 65_535), default=8090, show_default=True)
@click.option(
    "--opening-balance",
    type=click.IntRange(0, 2**53),
    default=OPENING_BALANCE,
    show_default=True,
    help="The play money of each new account, in minor units.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Only print the books, for 'audit reconcile'.")
def main(
    file: Path, secret_file: Path | None, port: int, opening_balance: int, as_csv: bool
) -> None:
    """Be the gateway's wallet, with the books in the SQLite FILE, until Ctrl-C.

    \b
    Examples:
      python -m blackjack.wallet.seamless books.db --secret-file secret.txt
      python -m blackjack.wallet.seamless books.db --csv > books.csv
    """
    if as_csv == (secret_file is not None):
        raise click.UsageError("Give either --secret-file or --csv.")
    try:
        keys = read_keys(secret_file) if secret_file else []
        with closing(Books(file.resolve(strict=as_csv), opening_balance)) as books:
            if as_csv:
                books.write_csv(sys.stdout)
            else:
                asyncio.run(_serve_until_stopped(books, keys, port))
    except (OSError, ValueError, sqlite3.Error) as error:
        click.echo(f"Error: Can't run the wallet {file}: {error}.", err=True)
        sys.exit(2)


if __name__ == "__main__":
    main()
