"""Keys and signed checkpoints: C2SP's signed-note and tlog-checkpoint, with Ed25519."""

import re
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from blackjack_contracts.receipts.text import (
    NotProven,
    Unreadable,
    from_base64,
    hash_from,
    number_from,
    to_base64,
    words_in,
)

KEY_BYTES_MAX = 4096  # A key is one line of under 200 characters.
CHECKPOINT_BYTES_MAX = 131_072  # The format asks room for 16 signatures of 5 KB, in base64.
SIGNATURE_CHARS = 92  # The key's id and an Ed25519 signature, in base64.
ORIGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._~:/@-]{0,127}")  # A URL without its scheme.
ED25519 = b"\1"
PRIVATE = "PRIVATE+KEY+"  # Before a signing key, which otherwise has a verifier key's form.

# The dash before a signature is not signed, and is the one character outside ASCII. Mail may
# replace it, and a code page that misreads its three bytes makes three characters of them.
_DASH = re.compile(r"[—\N{REPLACEMENT CHARACTER}]|[-?]{1,3}|[^ -~]{3}")
_KEY = re.compile(rf"({ORIGIN.pattern})\+([0-9a-f]{{8}})\+(A[Q-Za-f][A-Za-z0-9+/]{{42}})")
_WITNESS_KEY = re.compile(r"[^+]+\+[0-9a-f]{8}\+B[A-P][A-Za-z0-9+/]{42}")  # Its first byte is 4.


@dataclass(frozen=True, slots=True)
class VerifierKey:
    """The log's public key. Its name is the log's origin."""

    origin: str
    public: bytes

    @classmethod
    def parse(cls, text: bytes | str) -> Self:
        if (joined := "".join(words_in(text, "key", KEY_BYTES_MAX))).startswith(PRIVATE):
            raise Unreadable("it is the secret signing key, and not the verifier key")
        if _WITNESS_KEY.fullmatch(joined):
            raise Unreadable("it is a witness's key, and not the log's")
        origin, key_id, public = key_parts(joined)
        if (key := cls(origin, public)).id != key_id:
            raise Unreadable("the key does not match its own id, so it was copied wrongly")
        return key

    @property
    def id(self) -> bytes:
        return sha256(f"{self.origin}\n".encode() + ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.origin}+{self.id.hex()}+{to_base64(ED25519 + self.public)}"


def key_parts(text: str) -> tuple[str, bytes, bytes]:
    """Split a key into its name, id and 32 bytes. No error quotes it, as it may be secret."""
    if not (found := _KEY.fullmatch(text)):
        raise Unreadable("it is not an Ed25519 key of the form ORIGIN+ID+BASE64")
    return found[1], bytes.fromhex(found[2]), from_base64(found[3], "the key")[1:]


class Checkpoint(NamedTuple):
    """The log's tree at one size."""

    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> bytes:
        """The bytes that are signed."""
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n".encode()


@dataclass(frozen=True, slots=True)
class Note:
    """A checkpoint with its signatures, which prove nothing until `verified`."""

    checkpoint: Checkpoint
    signatures: tuple[tuple[str, str], ...]  # Each key's name, and its id and signature in base64.

    @classmethod
    def parse(cls, data: bytes | str) -> Self:
        before, note = cls.ending(words_in(data, "checkpoint", CHECKPOINT_BYTES_MAX))
        if before:
            raise Unreadable("a checkpoint has three lines before its signatures")
        return note

    @classmethod
    def ending(cls, words: list[str]) -> tuple[list[str], Self]:
        """Read the note at the end of `words`. Return the words before it, and the note."""
        dash = next(filter(_DASH.fullmatch, words), None)
        dashes = [index for index, word in enumerate(words) if word == dash]
        if not dashes or dashes[0] < 3:
            raise Unreadable("it has no signed checkpoint")
        *before, origin, size, root = words[: dashes[0]]
        if not ORIGIN.fullmatch(origin):
            raise Unreadable("the checkpoint's first line is not an origin")
        checkpoint = Checkpoint(
            origin, number_from(size, "the log's size"), hash_from(root, "the log's root")
        )
        lines = [words[start + 1 : end] for start, end in pairwise([*dashes, len(words)])]
        signatures = tuple(_signature(line) for line in lines if line)
        if not any(len(text) >= SIGNATURE_CHARS for _, text in signatures):
            raise Unreadable("the checkpoint's signature is cut short")
        return before, cls(checkpoint, signatures)

    def verified(self, key: VerifierKey) -> Checkpoint:
        """Verify the log's own signature. A witness's is checked in cosignatures.py."""
        named = [text for name, text in self.signatures if name == key.origin]
        signed = [from_base64(text, "the signature") for text in named]
        own = {each[4:] for each in signed if each[:4] == key.id}
        if not own or self.checkpoint.origin != key.origin:
            raise NotProven(f"the checkpoint is not signed by the key {key.origin}+{key.id.hex()}")
        try:
            for signature in own:
                Ed25519PublicKey.from_public_bytes(key.public).verify(
                    signature, self.checkpoint.text
                )
        except InvalidSignature:
            raise NotProven("the checkpoint's signature is false") from None
        return self.checkpoint

    def __bytes__(self) -> bytes:
        lines = "".join(f"— {name} {signature}\n" for name, signature in self.signatures)
        return self.checkpoint.text + b"\n" + lines.encode()


def _signature(words: list[str]) -> tuple[str, str]:
    """Read a signature up to its base64 padding, since a mail's last words may follow."""
    name, *parts = words
    padded = (count for count, part in enumerate(parts, 1) if part.endswith("="))
    if (count := next(padded, None)) and parts[count : count + 1] == ["="]:
        count += len("".join(parts[:count])) % 4 == 3  # A line broke between two padding signs.
    return name, "".join(parts[:count])
