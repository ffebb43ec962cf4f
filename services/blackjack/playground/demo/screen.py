"""The demo's output: alive on a terminal, and plain lines in a pipe."""

import codecs
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from blackjack.common.wording import printable

WIDTH_MAX = 80
PLAIN_PROGRESS_SECONDS = 5.0  # In a pipe, a count that only grows is said no more often.

_PLAIN_SIGNS = dict(zip("♣♦♥♠✓✗·…—", "CDHS+x-.-", strict=True))


def _plainer(error: UnicodeError) -> tuple[str, int]:
    """For output that is not in Unicode: one plain character for each, so columns stay in line."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    signs = error.object[error.start : error.end]
    return "".join(_PLAIN_SIGNS.get(sign, "*") for sign in signs), error.end


class Screen:
    def __init__(self) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            codecs.register_error("plainer", _plainer)
            sys.stdout.reconfigure(errors="plainer")
        self.console = Console(markup=False, emoji=False, highlight=False)
        if not self.console.is_terminal or self.console.width > WIDTH_MAX:
            self.console.width = WIDTH_MAX

    @property
    def is_alive(self) -> bool:
        return self.console.is_terminal and not self.console.is_dumb_terminal

    def show(self, *blocks: RenderableType) -> None:
        """Print without spaces at the ends of lines, which rich pads."""
        for block in blocks:
            for segments in self.console.render_lines(block, pad=False):
                line = Text.assemble(*[(each.text, each.style or "") for each in segments])
                line.rstrip()
                self.console.print(line, soft_wrap=True)

    def heading(self, title: str, about: str) -> None:
        self.show(Text(" "), Text(title, "bold"), Text(about, "dim"))

    def indented(self, block: RenderableType) -> None:
        self.show(Padding.indent(block, 2))

    def unwrapped(self, line: Text) -> None:
        """So that it can be copied."""
        self.console.print(Text.assemble("  " * bool(line), line), soft_wrap=True)

    def done(self, sentence: str) -> None:
        self._marked(Text("✓", "bold green"), sentence)

    def note(self, sentence: str) -> None:
        self._marked(Text("!", "bold yellow"), sentence)

    def failed(self, sentence: str) -> None:
        self._marked(Text("✗", "bold red"), sentence)

    @contextmanager
    def waiting(self, step: str) -> Iterator[Callable[[str], None]]:
        """Show that something slow goes on. Yields the way to say what it is now."""
        if self.is_alive:
            with self.console.status(Text(step)) as status:
                yield lambda now: status.update(Text(now))
            return
        last, said_at = "", 0.0

        def say(now: str) -> None:
            nonlocal last, said_at
            is_new = now.partition(":")[0] != last.partition(":")[0]
            if is_new or (now != last and time.monotonic() - said_at > PLAIN_PROGRESS_SECONDS):
                self.show(Text(f"  {now} ..."))
                last, said_at = now, time.monotonic()

        say(step)
        yield say

    def _marked(self, mark: Text, sentence: str) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_column()
        line.add_column(overflow="fold")
        line.add_row(mark, Text(printable(sentence)))
        self.show(line)
