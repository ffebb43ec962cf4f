"""Who may ask: whoever has a line of the token file."""

import hmac
import re
from hashlib import sha256
from pathlib import Path

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file

_TOKEN = re.compile(r"[!-~]+")  # What a header carries unchanged.


class Tokens:
    """It keeps only hashes, so that a comparison's time shows not even a token's length."""

    def __init__(self, path: Path) -> None:
        self._hashes = []
        for number, line in enumerate(read_small_file(path, "token file").split("\n"), 1):
            if not (token := line.strip()) or token.startswith("#"):
                continue
            if not _TOKEN.fullmatch(token):
                raise CannotRun(
                    f"Line {number} of the token file {path} is not a token: "
                    "it may hold only ASCII letters, digits and punctuation, and no space."
                )
            self._hashes.append(sha256(token.encode()).digest())
        if not self._hashes:
            raise CannotRun(f"The token file {path} is empty. Put one token on each line.")

    def allow(self, authorization: bytes) -> bool:
        scheme, _, token = authorization.partition(b" ")
        given = sha256(token.strip()).digest()
        matches = [hmac.compare_digest(given, each) for each in self._hashes]
        return scheme.lower() == b"bearer" and any(matches)
