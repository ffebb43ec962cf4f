"""The key file: `{"v": 1, "active": id, "keys": {id: hex}}`, oldest key first.

No error here quotes the file, since any part of it may be a key.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blackjack.common.durable import writing_whole
from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.runtime.keys import KEY_BYTES, Keyring, key_id_of, new_key

FORMAT_VERSION = 1
NO_KEY = (
    "The service needs a key. Make one with 'blackjack keys new keys.json', "
    "and name it with --key-file or BLACKJACK_KEY_FILE."
)


@dataclass(repr=False)
class _Keys:
    active: str
    by_id: dict[str, bytes]
    as_read: dict[str, Any] = field(default_factory=dict)  # It may have fields that aren't ours.


def load_keyring(path: Path) -> Keyring:
    keys = _read(path)
    return Keyring(keys.by_id[keys.active], keys.by_id.values())


def create_key_file(path: Path) -> str:
    """Returns the new key's id."""
    key = new_key()
    key_id = key_id_of(key)
    _write(path, _Keys(key_id, {key_id: key}), replace=False)
    return key_id


def add_key(path: Path) -> str:
    """Add a key that is not yet used for new rounds, and return its id."""
    key = new_key()
    with _changing(path) as keys:
        keys.by_id[key_id_of(key)] = key
    return key_id_of(key)


def activate_key(path: Path, key_id: str | None = None) -> str:
    """Use a key, by default the newest, for new rounds. Returns its id."""
    with _changing(path) as keys:
        keys.active = key_id or list(keys.by_id)[-1]
        if keys.active not in keys.by_id:
            raise CannotRun(f"{path} has no such key. It has: {', '.join(keys.by_id)}.")
    return keys.active


@contextmanager
def _changing(path: Path) -> Iterator[_Keys]:
    """One process at a time. The lock is on the folder, since the file itself is replaced."""
    _read(path)  # For its errors, which say more than the folder's would.
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield (keys := _read(path))
        _write(path, keys, replace=True)
    finally:
        os.close(folder)


def _read(path: Path) -> _Keys:
    if not path.exists():
        raise CannotRun(f"There is no key file {path}. Make one with: blackjack keys new {path}")

    def damaged(cause: str) -> CannotRun:
        return CannotRun(f"The key file {path} is damaged: {cause}. Restore it from its backup.")

    try:
        content = json.loads(read_small_file(path, "key file"))
    except json.JSONDecodeError as error:
        raise damaged(f"line {error.lineno} is not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise damaged("it is not JSON") from None
    if not isinstance(content, dict) or type(content.get("v")) is not int:
        raise damaged('it has no version "v"')
    if content["v"] != FORMAT_VERSION:
        raise CannotRun(f"The key file {path} is of another version: upgrade blackjack.")
    if not isinstance(listed := content.get("keys"), dict):
        raise damaged('it has no "keys"')
    by_id = {}
    for place, (key_id, text) in enumerate(listed.items(), 1):
        if not (isinstance(text, str) and re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text)):
            raise damaged(f"key {place} is not {2 * KEY_BYTES} hex digits")
        by_id[key_id] = bytes.fromhex(text)
        if key_id_of(by_id[key_id]) != key_id:
            raise damaged(f"key {place} does not match its id")
    if not isinstance(active := content.get("active"), str) or active not in by_id:
        raise damaged('"active" names none of its keys')
    return _Keys(active, by_id, content)


def _write(path: Path, keys: _Keys, *, replace: bool) -> None:
    """A new file is readable by its owner alone."""
    listed = {key_id: key.hex() for key_id, key in keys.by_id.items()}
    content = keys.as_read | {"v": FORMAT_VERSION, "active": keys.active, "keys": listed}
    try:
        with writing_whole(path, mode=0o600, replace=replace) as file:
            file.write(json.dumps(content, indent=2) + "\n")
    except FileExistsError:
        raise CannotRun(f"{path} exists. To rotate its key: blackjack keys add {path}") from None
    except OSError as error:
        raise CannotRun(f"Can't write the key file {path}: {error.strerror}.") from None
