"""Settings from a .env file, and secrets from files of their own."""

import io
import os
import stat
from pathlib import Path

from dotenv.parser import parse_stream

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file

PREFIX = "BLACKJACK_"


def load_dot_env(path: Path = Path(".env")) -> None:
    if not path.is_file():
        return
    found = {}
    for binding in parse_stream(io.StringIO(read_small_file(path, "settings file"))):
        text = binding.original.string
        # Other programs' lines are their own business.
        is_ours = (binding.key or "").startswith(PREFIX)
        is_broken = is_ours and (binding.value is None or "\0" in text)
        if is_broken or (binding.error and PREFIX in text):
            line = binding.original.line + text[: text.index(PREFIX)].count("\n")
            raise CannotRun(f"Line {line} of {path} is not of the form NAME=value.")
        if is_ours and binding.key and binding.value:
            found[binding.key] = binding.value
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
