"""A blackjack command, written so that it works when it is pasted into a shell."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from rich.text import Text


def command_text(*arguments: str | Path) -> Text:
    """Return the command as an indented line. Print it unwrapped, so that it can be copied."""
    return Text("  " + " ".join(quoted(str(word)) for word in (*_program(), *arguments)), "bold")


def _program() -> list[str]:
    """Return the program as it was started, which need not have been from the PATH."""
    if Path(sys.argv[0]).name != "blackjack":
        return [sys.executable, "-m", "blackjack"]
    return ["blackjack" if shutil.which("blackjack") == sys.argv[0] else sys.argv[0]]


def quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"
