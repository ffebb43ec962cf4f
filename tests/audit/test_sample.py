import hashlib
import hmac
import struct
import subprocess
from collections import Counter

from tests.support.judge import shuffle
from tests.support.tools import BLACKJACK, blackjack, clean_environment


def test_each_shoe_is_whole_and_is_what_the_contract_makes_of_its_seed():
    done = blackjack("audit", "sample", "--shoes", 3, "--decks", 4)
    shoes = [line.split() for line in done.stdout.decode().splitlines()]
    assert len({seed for seed, *_ in shoes}) == 3
    for seed, *cards in shoes:
        assert list(Counter(cards).values()) == [4] * 52
        assert cards == shuffle(bytes.fromhex(seed), [], 4, 208)


def test_the_words_are_the_shuffles_own_and_end_quietly_when_their_reader_does():
    command = [*BLACKJACK, "audit", "sample", "--words", "--seed", "lab"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
        words = struct.unpack("<320I", process.stdout.read(4 * 320))
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    for text, start in ((b"lab:1", 0), (b"lab:2", 312)):
        seed, mix = hashlib.sha256(text).digest(), hashlib.sha256().digest()
        block = hmac.digest(seed, mix + bytes(4), "sha256")
        assert words[start : start + 8] == struct.unpack(">8I", block)
