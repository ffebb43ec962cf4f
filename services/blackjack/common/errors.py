"""The one error that is meant for people."""

import os


class CannotRun(Exception):
    """Work can't start or go on. The message names the cause and the cure; the exit status is 2."""


def sentence_of(error: CannotRun | OSError) -> str:
    if isinstance(error, CannotRun):
        return str(error)
    where = f" ({os.fsdecode(error.filename)})" if error.filename else ""
    return f"{error.strerror or error}{where}."
