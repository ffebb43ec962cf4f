"""Witnesses' keys and signatures: C2SP's tlog-cosignature, with Ed25519.

A witness is an outside service that remembers the last checkpoint it saw of a log. It cosigns a new
checkpoint only if the log has grown from that one, and it signs the time as well.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from blackjack_contracts.receipts.notes import KEY_BYTES_MAX, ORIGIN, PRIVATE, Note, VerifierKey
from blackjack_contracts.receipts.text import (
    NotProven,
    Unreadable,
    from_base64,
    to_base64,
    words_in,
)

COSIGNATURE_V1 = b"\4"  # The first byte of a witness's key, where a log's key has 1.
COSIGNATURE_BYTES = 76  # The key's id, the time in eight bytes, and an Ed25519 signature.
SECONDS_MAX = 253_402_300_799  # The end of the year 9999. No later time can be shown as a date.

_KEY = re.compile(rf"({ORIGIN.pattern})\+([0-9a-f]{{8}})\+([A-Za-z0-9+/]{{44}})")


class NotCosigned(NotProven):
    """A required witness has not cosigned the checkpoint. A later checkpoint may have it."""


class Cosignature(NamedTuple):
    """A witness's verified statement that it had seen the checkpoint by this time."""

    witness: str
    time: int  # In milliseconds since 1970, as an entry's time is.


@dataclass(frozen=True, slots=True)
class WitnessKey:
    name: str
    public: bytes

    @classmethod
    def parse(cls, text: bytes | str) -> Self:
        """No error quotes the text, since a secret may have been given by mistake."""
        if (joined := "".join(words_in(text, "key", KEY_BYTES_MAX))).startswith(PRIVATE):
            raise Unreadable("it is a secret signing key, and not a witness's verifier key")
        if not (found := _KEY.fullmatch(joined)):
            raise Unreadable("it is not a witness's Ed25519 key, of the form NAME+ID+BASE64")
        typed = from_base64(found[3], "the witness's key")
        if typed[:1] != COSIGNATURE_V1:
            raise Unreadable("it is not a key for cosignatures, so it may be a log's key")
        if (key := cls(found[1], typed[1:])).id.hex() != found[2]:
            raise Unreadable("the witness's key does not match its id, so it was copied wrongly")
        return key

    @property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + COSIGNATURE_V1 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(COSIGNATURE_V1 + self.public)}"

    def cosignature_on(self, note: Note) -> Cosignature:
        """Verify every line of this key's in the note, and return the earliest."""
        what = f"the cosignature of the witness {self.name}"
        own = [text for name, text in note.signatures if is_by((name, text), self.name, self.id)]
        if not own:
            raise NotCosigned(
                f"the witness {self.name}+{self.id.hex()} has not cosigned the checkpoint"
            )
        times = []
        for signed in (from_base64(text, what) for text in set(own)):
            if len(signed) != COSIGNATURE_BYTES:
                raise Unreadable(f"{what} has the wrong length")
            times.append(seconds := int.from_bytes(signed[4:12]))
            message = f"cosignature/v1\ntime {seconds}\n".encode() + note.checkpoint.text
            try:
                Ed25519PublicKey.from_public_bytes(self.public).verify(signed[12:], message)
            except InvalidSignature:
                raise NotProven(f"{what} is false") from None
            if not 0 < seconds <= SECONDS_MAX:
                raise NotProven(f"{what} states an impossible time")
        return Cosignature(self.name, min(times) * 1000)


class Witnessed(NamedTuple):
    """What is known about a checkpoint's signatures, besides the log's own."""

    cosignatures: tuple[Cosignature, ...] = ()  # One for each required witness.
    unchecked: tuple[str, ...] = ()  # The names on the other lines. Anybody can write any name.


def cosignatures_on(note: Note, keys: Collection[WitnessKey]) -> tuple[Cosignature, ...]:
    """Require a cosignature by each of `keys`. A false one is reported before a missing one."""
    cosignatures, missing = [], []
    for key in dict.fromkeys(keys):
        try:
            cosignatures.append(key.cosignature_on(note))
        except NotCosigned as error:
            missing.append(error)
    if missing:
        raise missing[0]
    return tuple(cosignatures)


def witnessed(note: Note, log_key: VerifierKey, keys: Collection[WitnessKey]) -> Witnessed:
    """Require a cosignature by each of `keys`, and name the signers that were not checked."""
    known = [(log_key.origin, log_key.id), *((key.name, key.id) for key in keys)]
    others = (line[0] for line in note.signatures if not any(is_by(line, *key) for key in known))
    return Witnessed(cosignatures_on(note, keys), tuple(dict.fromkeys(others)))


def is_by(line: tuple[str, str], name: str, key_id: bytes) -> bool:
    """Whether a signature line claims to be by this key. Its first eight characters hold the id."""
    try:
        return line[0] == name and from_base64(line[1][:8], "the key's id")[:4] == key_id
    except Unreadable:
        return False
