"""The one error that is meant for people."""


class CannotRun(Exception):
    """Work can't start or go on. The message names the cause and the cure; the exit status is 2."""
