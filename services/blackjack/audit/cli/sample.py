"""blackjack audit sample: whole shoes for a test lab, or the random words that they come from.

Each shoe has a seed of its own, as each round has, and no client seed is mixed in.
"""

import secrets
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import count, islice

import click

from blackjack.common.cli.options import decks_option
from blackjack_contracts.game.cards import DECK
from blackjack_contracts.game.shoe import ShuffledShoe, mix_of, random_words

SHOES_DEFAULT = 1000

_EMPTY_MIX = mix_of([])


@click.command("sample", short_help="Print shuffled shoes or raw random numbers, for a test lab.")
@click.option(
    "--words",
    is_flag=True,
    help="Write the shuffle's raw 32-bit random numbers in binary, instead of the cards.",
)
@click.option(
    "--shoes",
    type=click.IntRange(1, sys.maxsize),
    metavar="N",
    help=f"The number of shoes.  [default: {SHOES_DEFAULT}, or no limit with --words]",
)
@decks_option
@click.option(
    "--seed",
    metavar="TEXT",
    help="Any text. The same text always gives the same sample.  [default: random]",
)
def command(words: bool, shoes: int | None, decks: int, seed: str | None) -> None:
    """Write a sample of the tables' own shuffle to standard output, for statistical tests.

    Each line is a shoe: its seed, and then its cards in the order of the deal. No record and no
    key is read.

    \b
    Examples:
      blackjack audit sample --shoes 100000 > shoes.txt
      blackjack audit sample --words | dieharder -g 200 -a
    """
    if words and sys.stdout.isatty():
        raise click.UsageError("--words writes binary data. Send it to a pipe or a file.")
    seeds = sample_seeds(secrets.token_hex() if seed is None else seed)
    write = shoe_words if words else shoe_line
    # A reader may close the pipe once it has enough, which is no failure.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
        for each in islice(seeds, shoes or (None if words else SHOES_DEFAULT)):
            out.write(write(each, decks))


def sample_seeds(text: str) -> Iterator[bytes]:
    for number in count(1):
        yield sha256(f"{text}:{number}".encode(errors="surrogateescape")).digest()


def shoe_line(seed: bytes, decks: int) -> bytes:
    """Return the seed in hex, and then every card in the order of the deal."""
    shoe = ShuffledShoe(seed, _EMPTY_MIX, decks)
    cards = [shoe[position] for position in range(len(DECK) * decks)]
    return f"{seed.hex()} {' '.join(cards)}\n".encode()


def shoe_words(seed: bytes, decks: int) -> bytes:
    """Return a little-endian 32-bit word for each card, before any is scaled or discarded."""
    cards = len(DECK) * decks
    return struct.pack(f"<{cards}I", *islice(random_words(seed, _EMPTY_MIX), cards))
