"""The doctor's results, for people or as JSON Lines."""

import json
from collections.abc import AsyncIterator

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from blackjack.common.wording import printable
from blackjack.ops.checks import CheckResult

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


class CheckPrinter:
    def __init__(self, as_json: bool) -> None:
        self.has_failed = False
        self._console = None if as_json else Console(highlight=False)

    async def add_all(self, results: AsyncIterator[CheckResult]) -> None:
        async for result in results:
            self.add(result)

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
        if not self._console.is_terminal:  # Whole lines, for grep.
            self._console.print(heading + Text(" ").join(sentences), soft_wrap=True)
            return
        grid = Table.grid()
        grid.add_column(no_wrap=True, width=len(heading))
        grid.add_column(overflow="fold")
        grid.add_row(heading, Text("\n").join(sentences))
        self._console.print(grid)
