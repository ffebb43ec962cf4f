"""Settings from a .env file, and secrets from files of their own."""

import io
import logging
import os
import re
import stat
from pathlib import Path

from dotenv import dotenv_values

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file

PREFIX = "BLACKJACK_"
HTTP_PORT = 8000  # Of the service and of the api, unless they are told otherwise.

_OURS = re.compile(rf"\s*(export\s+)?'?{PREFIX}")


def load_dot_env(path: Path = Path(".env")) -> None:
    if not path.is_file():
        return
    logging.getLogger("dotenv.main").disabled = True  # It would only warn of a broken line.
    found: dict[str, str] = {}
    text = read_small_file(path, "settings file", errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        if _OURS.match(line):  # Other programs' lines are their own business.
            setting = dotenv_values(stream=io.StringIO(line), interpolate=False)
            if not setting or None in setting.values() or "\0" in line:
                raise CannotRun(f"Line {number} of {path} is not of the form NAME=value.")
            if any("\N{REPLACEMENT CHARACTER}" in str(value) for value in setting.values()):
                raise CannotRun(f"Line {number} of {path} isn't text: save the file as UTF-8.")
            found |= {name: value for name, value in setting.items() if value}
    for name, value in found.items():
        os.environ[name] = os.environ.get(name) or value  # An empty one counts as unset.


def read_password(path: Path) -> str:
    """The file's one line, less the blanks round it."""
    password = read_small_file(path, "password file").strip()
    if not password or "\n" in password:
        raise CannotRun(f"The password file {path} must hold one line: the password alone.")
    return password


def exposure_of(secret_file: Path) -> str | None:
    """A sentence, if anybody may read or change it. Its group may read: Kubernetes needs that."""
    mode = secret_file.stat().st_mode
    if not stat.S_ISREG(mode) or not mode & (stat.S_IROTH | stat.S_IWOTH):
        return None
    return f"Every user of this machine has access to {secret_file}. Run: chmod 600 {secret_file}"
