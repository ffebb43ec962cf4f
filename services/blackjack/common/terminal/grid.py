"""Plain tables of figures for a terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text


def grid(headings: Sequence[str], rows: Iterable[Sequence[str | Text]], gap: int = 2) -> Table:
    """Return a table that cuts no cell short. A heading that begins with > aligns to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, gap - 1, 0, 0))
    for heading in headings:
        is_figure = heading.startswith(">")
        table.add_column(
            Text(heading.removeprefix(">")),
            justify="right" if is_figure else "left",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    return table
