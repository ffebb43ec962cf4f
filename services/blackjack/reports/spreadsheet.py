"""CSV in which other people's text stays text."""

import csv
from collections.abc import Iterable
from typing import TextIO

from blackjack.common.wording import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def safe_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return "'" + text if text.lstrip().startswith((*_FORMULA_STARTS, "'")) else text


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> int:
    """Write the header and the rows, and return the number of rows."""
    # Text is always quoted, for the spreadsheets that would split it at a semicolon.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(out).writerow(header)
    count = 0
    for row in rows:
        writer.writerow(map(safe_cell, row))
        count += 1
    return count
