"""The result of a check by `doctor` or `check-wallet`, and how it is printed."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import click
from rich.table import Table
from rich.text import Text

from blackjack.common.terminal.console import plain_console
from blackjack.common.wording import printable

NAMED_MAX = 10  # A sentence names this many tables or partitions, and counts the rest.

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


class CheckResult(NamedTuple):
    check: str
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    mend: str = ""  # What to do about it, unless `detail` says so already.


def any_failed(results: Iterable[CheckResult]) -> bool:
    return any(each.status == "failed" for each in results)


def some(names: Sequence[str]) -> str:
    more = len(names) - NAMED_MAX
    return ", ".join(names[:NAMED_MAX]) + (f" and {more} more" if more > 0 else "")


class CheckPrinter:
    """Prints each result as it comes, for people or as JSON Lines."""

    def __init__(self, as_json: bool) -> None:
        self.has_failed = False
        self._console = None if as_json else plain_console()

    def add(self, result: CheckResult) -> None:
        self.has_failed |= result.status == "failed"
        if self._console is None:
            click.echo(json.dumps({"v": 1, **result._asdict()}))
            return
        status = Text(f"{result.status:<9}", _STYLES[result.status])
        heading = Text.assemble(status, f"{result.check:<13}")
        sentences = [Text(printable(result.detail))]
        if result.mend:
            sentences.append(Text(printable(result.mend), "cyan"))
        if not self._console.is_terminal:  # Each result keeps to one line, for grep.
            self._console.print(heading + Text(" ").join(sentences), soft_wrap=True)
            return
        grid = Table.grid()
        grid.add_column(no_wrap=True, width=len(heading))
        grid.add_column(overflow="fold")
        grid.add_row(heading, Text("\n").join(sentences))
        self._console.print(grid)
