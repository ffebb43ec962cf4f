"""The signing key. No error here quotes its file."""

from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from blackjack.common.durable import writing_whole
from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack_contracts.receipts.notes import (
    ED25519,
    ORIGIN,
    PRIVATE,
    Checkpoint,
    Note,
    VerifierKey,
    key_parts,
)
from blackjack_contracts.receipts.text import NotProven, to_base64


class SigningKey:
    def __init__(self, origin: str, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.verifier = VerifierKey(origin, self._private.public_key().public_bytes_raw())

    def sign(self, checkpoint: Checkpoint) -> Note:
        signature = to_base64(self.verifier.id + self._private.sign(checkpoint.text))
        return Note(checkpoint, ((self.verifier.origin, signature),))


def create_signing_key(path: Path, origin: str) -> VerifierKey:
    """Write a new key to a file that only its owner can read."""
    if not ORIGIN.fullmatch(origin):
        raise CannotRun(
            "An origin is like casino.example/log. It begins with a letter or a digit, and has up "
            "to 128 letters, digits and these signs: . _ ~ : / @ -"
        )
    seed = Ed25519PrivateKey.generate().private_bytes_raw()
    verifier = SigningKey(origin, seed).verifier
    try:
        with writing_whole(path, mode=0o600, replace=False) as file:
            file.write(f"{PRIVATE}{origin}+{verifier.id.hex()}+{to_base64(ED25519 + seed)}\n")
    except FileExistsError:
        raise CannotRun(
            f"{path} exists, and a log's key must never be replaced. Name a new file."
        ) from None
    except OSError as error:
        raise CannotRun(f"Can't write the signing key {path}: {error.strerror}.") from None
    return verifier


def load_signing_key(path: Path) -> SigningKey:
    text = "".join(read_small_file(path, "signing key").split())
    if not text.startswith(PRIVATE):
        raise CannotRun(f"{path} is not a signing key. Make one with: blackjack notary keygen")
    try:
        origin, key_id, seed = key_parts(text.removeprefix(PRIVATE))
        if (key := SigningKey(origin, seed)).verifier.id == key_id:
            return key
    except NotProven:
        pass
    raise CannotRun(f"The signing key {path} is damaged. Restore it from its backup.")
