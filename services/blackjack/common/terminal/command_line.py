"""A blackjack command, written so that it works when it is pasted into a shell."""

import os
import shlex
import shutil
import sys
from pathlib import Path


def command_line(*arguments: str | Path) -> str:
    return " ".join(_quoted(str(word)) for word in (*_program(), *arguments))


def _program() -> list[str]:
    """As it was started, which need not have been from the PATH."""
    if Path(sys.argv[0]).name != "blackjack":
        return [sys.executable, "-m", "blackjack"]
    return ["blackjack" if shutil.which("blackjack") == sys.argv[0] else sys.argv[0]]


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
