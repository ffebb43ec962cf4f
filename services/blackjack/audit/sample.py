"""A lab's sample of the shuffle that the tables use: whole shoes, or the words that they come from.

Each shoe has a seed of its own, as each round has, and no client seed helps to stir it.
"""

import struct
from collections.abc import Iterator
from hashlib import sha256
from itertools import count, islice

from blackjack_contracts.game.cards import DECK
from blackjack_contracts.game.shoe import ShuffledShoe, mix_of, random_words

_UNSTIRRED = mix_of([])


def sample_seeds(text: str) -> Iterator[bytes]:
    for number in count(1):
        yield sha256(f"{text}:{number}".encode(errors="surrogateescape")).digest()


def shoe_line(seed: bytes, decks: int) -> bytes:
    """The seed in hex, and then every card in the order of the deal."""
    shoe = ShuffledShoe(seed, _UNSTIRRED, decks)
    cards = [shoe[position] for position in range(len(DECK) * decks)]
    return f"{seed.hex()} {' '.join(cards)}\n".encode()


def shoe_words(seed: bytes, decks: int) -> bytes:
    """One word of 32 bits for each card, little-endian, before any is scaled or discarded."""
    cards = len(DECK) * decks
    return struct.pack(f"<{cards}I", *islice(random_words(seed, _UNSTIRRED), cards))
