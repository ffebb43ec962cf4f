"""The folder in which `up` keeps a casino.

`up.json` marks the folder as ours. Its `kind` says where the events are, and is set once, before
the first event. Until then the folder holds no play, so an interrupted first start is begun anew.
"""

import fcntl
import os
import secrets
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from blackjack.common.durable import make_folder, write_whole
from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.notary.key import create_signing_key
from blackjack.serve.runtime.keyfile import create_key_file

Kind = Literal["kafka", "embedded"]

ORIGIN = "up.example/log"
# These are relative to the parts' working folder, since a URL can't hold every folder's name.
LEDGER, GATEWAY_DATABASE, API_DATABASE = (
    f"sqlite:///../{name}.db" for name in ("ledger", "gateway", "api")
)


class _Mark(BaseModel):
    v: Literal[1]
    kind: Kind | None


class Folder:
    """The names of the casino's files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.mark = path / "up.json"
        self.logs = path / "logs"  # The parts run here, away from a .env beside the data.
        self.kafka, self.keys = path / "kafka", path / "keys.json"
        self.journal = path / "events.jsonl"
        self.games, self.token = path / "games.toml", path / "token.txt"
        self.books, self.wallet_secret = path / "wallet.db", path / "wallet-secret.txt"
        self.signing_key, self.log_key = path / "notary.key", path / "notary.pub"
        self.signed_log, self.archive = path / "signed-log", path / "archive"

    def kind(self) -> Kind | None:
        try:
            return _Mark.model_validate_json(read_small_file(self.mark, "file")).kind
        except ValidationError as error:
            fault = error.errors()[0]
        if fault["loc"] == ("v",) and type(fault["input"]) is int:
            raise CannotRun(f"{self.mark} is of another version: upgrade blackjack.")
        raise CannotRun(f"{self.mark} is damaged. Choose another --dir.")

    def begin(self, kind: Kind) -> None:
        """Make the secrets of a new casino, and fix its kind."""
        for left_over in (self.keys, self.signing_key):
            left_over.unlink(missing_ok=True)
        if kind == "kafka":  # A journal has a key of its own.
            create_key_file(self.keys)
        for path, line in {
            self.log_key: create_signing_key(self.signing_key, ORIGIN),
            self.token: secrets.token_urlsafe(32),
            self.wallet_secret: f"whsec_{b64encode(secrets.token_bytes(32)).decode()}",
        }.items():
            write_whole(path, f"{line}\n".encode())
        self._write_mark(kind)

    def _write_mark(self, kind: Kind | None) -> None:
        write_whole(self.mark, _Mark(v=1, kind=kind).model_dump_json().encode() + b"\n")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make the folder if need be, and keep any other `up` out of it."""
        try:
            make_folder(self.path)
            lock = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise CannotRun(f"Can't use the folder {self.path}: {error.strerror}.") from None
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CannotRun(
                    f"Another 'blackjack up' is using {self.path}. Stop it, or use another --dir."
                ) from None
            if not self.mark.exists():
                self._require_empty()
                self._write_mark(None)
            self.kind()  # For its errors, before anything is changed.
            self.path.chmod(0o700)
            make_folder(self.logs)
            yield
        finally:
            os.close(lock)

    def _require_empty(self) -> None:
        """Hidden files don't count, since file managers and interrupted writes leave them."""
        if any(not each.name.startswith((".", "lost+found")) for each in self.path.iterdir()):
            raise CannotRun(
                f"{self.path} holds files that 'blackjack up' did not make. "
                "Give --dir a new or empty folder."
            )
