"""Settings from a .env file, and secrets from files of their own."""

import io
import os
import re
import stat
from pathlib import Path

from dotenv.parser import parse_stream

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file

PREFIX = "BLACKJACK_"
HTTP_PORT = 8000  # Of the service and of the api, unless they are told otherwise.

_OUR_LINE = re.compile(rf"^[ \t]*(export[ \t]+)?'?{PREFIX}", re.MULTILINE)


def load_dot_env(path: Path = Path(".env")) -> None:
    """Set each of our variables that the file has and the environment lacks, or leaves empty."""
    if not path.is_file():
        return
    found: dict[str, str] = {}
    text = read_small_file(path, "settings file", errors="replace")
    for name, value, (source, first_line), _ in parse_stream(io.StringIO(text)):
        if not (ours := _OUR_LINE.search(source)):
            continue  # Other programs' lines may be in any form.
        number = first_line + source.count("\n", 0, ours.start())
        if source[: ours.start()].strip():  # Our setting would be lost without a word.
            raise CannotRun(
                f"Line {number} of {path} is inside an earlier line's quotes. Check that each "
                "quote is closed on its own line."
            )
        if name is None or value is None or re.search("[\0\n]", value):
            raise CannotRun(f"Line {number} of {path} is not of the form NAME=value.")
        if "\N{REPLACEMENT CHARACTER}" in value:
            raise CannotRun(f"Line {number} of {path} isn't text: save the file as UTF-8.")
        if value:
            found[name] = value
    for name, value in found.items():
        os.environ[name] = os.environ.get(name) or value


def read_password(path: Path) -> str:
    """Return the file's one line, without the blanks round it."""
    password = read_small_file(path, "password file").strip()
    if not password or "\n" in password:
        raise CannotRun(f"The password file {path} must hold one line: the password alone.")
    return password


def exposure_of(secret_file: Path) -> str | None:
    """Return a warning if every user may read or change the file.

    Its group may have access, since Kubernetes needs that.
    """
    mode = secret_file.stat().st_mode
    if not stat.S_ISREG(mode) or not mode & (stat.S_IROTH | stat.S_IWOTH):
        return None
    return f"Every user of this machine has access to {secret_file}. Run: chmod 600 {secret_file}"
