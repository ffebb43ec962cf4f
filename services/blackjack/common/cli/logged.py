"""Commands whose standard error is a log: even a failure to start is a line of it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from blackjack.common import logs
from blackjack.common.errors import CannotRun, sentence_of


class LoggedCommand(click.Command):
    def make_context(self, *arguments: Any, **more: Any) -> click.Context:
        try:
            return super().make_context(*arguments, **more)
        except click.ClickException as error:
            if sys.stderr.isatty():
                raise  # A person gets the usage too.
            give_up_before_logs(error.format_message())

    def invoke(self, ctx: click.Context) -> Any:
        logs.configure_logs(
            ctx.params.pop("log_level", "info"), ctx.params.pop("log_format", "auto")
        )
        with _failures_logged():
            return super().invoke(ctx)


def give_up_before_logs(detail: str) -> NoReturn:
    logs.configure_logs()
    give_up(detail)


def give_up(detail: str) -> NoReturn:
    logs.rate_limit.summarise()  # So that the cause is the last line.
    logs.log.critical("cannot_run", detail=detail)
    sys.exit(2)


@contextmanager
def _failures_logged() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, as `head` does, and click ends quietly.
    except (CannotRun, OSError) as error:
        give_up(sentence_of(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        logs.log_error("crashed", "critical", error)
        sys.exit(2)
