"""The committed shuffle: a round's cards from its seed and its bettors' client seeds."""

import hmac
import struct
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import count
from typing import Protocol

from blackjack_contracts.game.cards import DECK

_WORDS = 2**32


class Shoe(Protocol):
    def __getitem__(self, position: int, /) -> str:
        """The card that is dealt at `position`, from 0. A list of cards is a stacked shoe."""


def commitment_to(seed: bytes) -> str:
    return sha256(seed).hexdigest()


def mix_of(client_seeds: Iterable[str]) -> bytes:
    return sha256(b"".join([sha256(text.encode()).digest() for text in client_seeds])).digest()


class ShuffledShoe:
    """A Fisher-Yates shuffle that goes only as far as the cards asked for."""

    __slots__ = ("_dealt", "_moved", "_size", "_words")

    def __init__(self, seed: bytes, mix: bytes, decks: int) -> None:
        self._words = random_words(seed, mix)
        self._size = len(DECK) * decks
        self._moved: dict[int, int] = {}  # Position to first position, for the few that differ.
        self._dealt: list[str] = []

    def __getitem__(self, position: int, /) -> str:
        dealt, moved = self._dealt, self._moved
        while (top := len(dealt)) <= position:
            left = self._size - top
            if not left:
                raise IndexError("the shoe is empty")
            word = next(self._words)
            if word < _WORDS - _WORDS % left:  # A higher word would favour the low positions.
                chosen = top + word % left
                dealt.append(DECK[moved.get(chosen, chosen) % 52])
                moved[chosen] = moved.get(top, top)
        return dealt[position]


def random_words(seed: bytes, mix: bytes) -> Iterator[int]:
    for block in count():
        yield from struct.unpack(">8I", hmac.digest(seed, mix + block.to_bytes(4), "sha256"))
