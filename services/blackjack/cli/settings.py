"""Settings that commands share. A flag outranks a BLACKJACK_* variable, and that the .env file."""

import functools
import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from dotenv.parser import parse_stream

from blackjack.errors import CannotRun
from blackjack.textfile import read_small_file

PREFIX = "BLACKJACK_"

_Function = TypeVar("_Function", bound=Callable[..., Any])


def load_dot_env(path: Path = Path(".env")) -> None:
    if not path.is_file():
        return
    found = {}
    for binding in parse_stream(io.StringIO(read_small_file(path, "settings file"))):
        text = binding.original.string
        # Other programs' lines are their own business.
        if PREFIX in text and (binding.error or (binding.key and binding.value is None)):
            line = binding.original.line + text[: text.index(PREFIX)].count("\n")
            raise CannotRun(f"Line {line} of {path} is not of the form NAME=value.")
        if binding.key and binding.key.startswith(PREFIX) and binding.value:
            found[binding.key] = binding.value
    for name, value in found.items():
        os.environ.setdefault(name, value)


def setting(flag: str, **more: Any) -> Callable[[_Function], _Function]:
    """An option that can also be set as BLACKJACK_<FLAG>."""
    variable = PREFIX + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **more)


key_file_option = setting(
    "--key-file", type=click.Path(path_type=Path), help="The master keys, from 'keys new'."
)


def kafka_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags that say how to reach Kafka, and pass them on as `connection`."""

    @setting("--kafka-bootstrap", default="localhost:9092", metavar="HOST:PORT", help="Brokers.")
    @setting(
        "--topic-prefix", default="blackjack", metavar="NAME", help="Begins each topic's name."
    )
    @functools.wraps(command)
    def with_connection(kafka_bootstrap: str, topic_prefix: str, **rest: Any) -> None:
        from blackjack_contracts.connection import Connection  # Slow to import.

        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", topic_prefix):
            raise CannotRun("--topic-prefix may hold only letters, digits, '.', '_' and '-'.")
        if not all(re.fullmatch(r"\S+?(:\d{1,5})?", part) for part in kafka_bootstrap.split(",")):
            raise CannotRun("--kafka-bootstrap must be HOST:PORT, or several with commas between.")
        command(connection=Connection(kafka_bootstrap, topic_prefix), **rest)

    return with_connection
