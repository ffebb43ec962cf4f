"""The key file: `{"v": 1, "active": id, "keys": {id: hex}}`, oldest key first.

No error here quotes the file, since any part of it may be a key.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from blackjack.common.durable import writing_whole
from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.serve.runtime.keys import KEY_BYTES, Keyring, key_id_of, new_key

NO_KEY = (
    "The service needs a key. Make one with 'blackjack keys new keys.json', "
    "and name it with --key-file or BLACKJACK_KEY_FILE."
)


class _KeyFile(BaseModel):
    """Fields that this release does not know are kept."""

    model_config = ConfigDict(strict=True, extra="allow", hide_input_in_errors=True)

    v: Literal[1]
    active: str
    keys: dict[str, str] = Field(repr=False)  # In hex, by id.

    @model_validator(mode="after")
    def _keys_are_whole(self) -> Self:
        for number, (key_id, text) in enumerate(self.keys.items(), 1):
            if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text):
                raise ValueError(f"key {number} is not {2 * KEY_BYTES} hex digits")
            if key_id_of(bytes.fromhex(text)) != key_id:
                raise ValueError(f"key {number} does not match its id")
        if self.active not in self.keys:
            raise ValueError('"active" names none of its keys')
        return self


def load_keyring(path: Path) -> Keyring:
    file = _read(path)
    return Keyring(bytes.fromhex(file.keys[file.active]), map(bytes.fromhex, file.keys.values()))


def create_key_file(path: Path) -> str:
    """Write a file with one new key, and return that key's id."""
    key = new_key()
    key_id = key_id_of(key)
    _write(path, _KeyFile(v=1, active=key_id, keys={key_id: key.hex()}), replace=False)
    return key_id


def add_key(path: Path) -> str:
    """Add a key that is not yet used for new rounds, and return its id."""
    key = new_key()
    with _changing(path) as file:
        file.keys[key_id_of(key)] = key.hex()
    return key_id_of(key)


def activate_key(path: Path, key_id: str | None = None) -> str:
    """Use a key, by default the newest, for new rounds. Returns its id."""
    with _changing(path) as file:
        file.active = key_id or list(file.keys)[-1]
        if file.active not in file.keys:
            raise CannotRun(f"{path} has no such key. It has: {', '.join(file.keys)}.")
    return file.active


@contextmanager
def _changing(path: Path) -> Iterator[_KeyFile]:
    """Let one process at a time change the file. Lock its folder, as the file is replaced."""
    _read(path)  # For its errors, which say more than the folder's would.
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield (keys := _read(path))
        _write(path, keys, replace=True)
    finally:
        os.close(folder)


def _read(path: Path) -> _KeyFile:
    if not path.exists():
        raise CannotRun(f"There is no key file {path}. Make one with: blackjack keys new {path}")
    try:
        return _KeyFile.model_validate_json(read_small_file(path, "key file"))
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["loc"] == ("v",) and type(fault["input"]) is int:
        raise CannotRun(f"The key file {path} is of another version: upgrade blackjack.")
    cause = ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
    raise CannotRun(f"The key file {path} is damaged ({cause}). Restore it from its backup.")


def _write(path: Path, content: _KeyFile, *, replace: bool) -> None:
    """A new file is readable by its owner alone."""
    try:
        with writing_whole(path, mode=0o600, replace=replace) as file:
            file.write(content.model_dump_json(indent=2) + "\n")
    except FileExistsError:
        raise CannotRun(f"{path} exists. To rotate its key: blackjack keys add {path}") from None
    except OSError as error:
        raise CannotRun(f"Can't write the key file {path}: {error.strerror}.") from None
