"""The master keys, and all that is derived from them. Each use has its own label."""

import hmac
import secrets
from collections.abc import Iterable

import orjson

from blackjack.engine.inputs import Commitment, SeedSource
from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.game.shoe import commitment_to

KEY_BYTES = 32


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


def key_id_of(key: bytes) -> str:
    return _derive(key, b"key-id", b"")[:8].hex()


def _derive(key: bytes, label: bytes, data: bytes) -> bytes:
    return hmac.digest(key, b"blackjack/1/" + label + b"\0" + data, "sha256")


class Keyring(SeedSource):
    """New rounds use the active key. The others finish the rounds that they began."""

    def __init__(self, active: bytes, others: Iterable[bytes] = ()) -> None:
        self.active_id = key_id_of(active)
        self._keys = {key_id_of(key): key for key in (*others, active)}

    def commitment_for(self, table: TableState, cause: str) -> Commitment:
        key = self._keys[self.active_id]
        # With the time in it, a round that was never committed is not opened the same way again.
        context = orjson.dumps([table.id, table.rounds_opened + 1, table.head, cause, table.time])
        round_id = _derive(key, b"round-id", context)[:16].hex()
        seed = _derive(key, b"seed", round_id.encode())
        return Commitment(round_id, commitment_to(seed), self.active_id)

    def seed(self, round_: TableRound) -> bytes | None:
        if (key := self._keys.get(round_.key_id)) is None:
            return None
        seed = _derive(key, b"seed", round_.id.encode())
        return seed if commitment_to(seed) == round_.commitment else None

    def has(self, key_id: str) -> bool:
        return key_id in self._keys

    def expiry_token(self, command: bytes) -> bytes:
        """Return the token by which the service recognises its own `expire`."""
        return _token(self._keys[self.active_id], command)

    def made_token(self, token: bytes, command: bytes) -> bool:
        return any(hmac.compare_digest(token, _token(key, command)) for key in self._keys.values())


def _token(key: bytes, command: bytes) -> bytes:
    return _derive(key, b"expire", command).hex().encode()
