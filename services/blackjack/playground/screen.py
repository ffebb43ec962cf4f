"""The output of `demo` and `up`: animated on a terminal, and plain lines in a pipe."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from blackjack.common.terminal.console import plain_console
from blackjack.common.wording import printable

WIDTH_MAX = 80


class Screen:
    def __init__(self) -> None:
        self.console = plain_console(piped_width=WIDTH_MAX)
        if self.console.width > WIDTH_MAX:
            self.console.width = WIDTH_MAX
        self.is_animated = self.console.is_terminal and not self.console.is_dumb_terminal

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
        """Print a line unbroken, so that it can be copied."""
        self.console.print(line, soft_wrap=True)

    def done(self, sentence: str) -> None:
        self._after_sign(Text("✓", "bold green"), sentence)

    def note(self, sentence: str) -> None:
        self._after_sign(Text("!", "bold yellow"), sentence)

    def failed(self, sentence: str) -> None:
        self._after_sign(Text("✗", "bold red"), sentence)

    @contextmanager
    def waiting(self, step: str) -> Iterator[Callable[[str], None]]:
        """Show that a slow step goes on, and yield a function that says how far it is."""
        if self.is_animated:
            spinner = "line" if self.console.options.ascii_only else "dots"
            with self.console.status(Text(step), spinner=spinner) as status:
                yield lambda now: status.update(Text(now))
            return
        said = set()

        def say(now: str) -> None:
            """Print each step only once to a pipe, without the running count after its colon."""
            if (name := now.partition(":")[0]) not in said:
                said.add(name)
                self.show(Text(f"  {name} ..."))

        say(step)
        yield say

    def _after_sign(self, sign: Text, sentence: str) -> None:
        line = Table.grid(padding=(0, 1))
        line.add_column()
        line.add_column(overflow="fold")
        line.add_row(sign, Text(printable(sentence)))
        self.show(line)
