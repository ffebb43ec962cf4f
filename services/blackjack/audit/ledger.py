"""A wallet's ledger: CSV with an id, a debit and a credit on each row, as spreadsheets save it."""

import csv
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from blackjack.audit.ledger_currencies import (
    COLUMN,
    DOUBTFUL_COLUMN,
    UNITS,
    hints_in,
    is_a_currency,
)
from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack.record.scratch import Scratch

HEADER_LINES_MAX = 20  # A title and a few remarks may stand above the header.
LINE_CHARS_MAX = 65_536  # An id has 128 characters, and the rest is for the wallet's own columns.

_SEPARATORS = ",;\t|"
_MAJOR, _MINOR = ("id", "debit", "credit"), ("id", "debit_minor", "credit_minor")
_NULLS = ("NULL", "(NULL)", "\\N")  # Databases export an empty cell as one of these.
_NUMBERS = {  # The pattern for each decimal mark. Groups of two are for lakhs.
    mark: re.compile(
        rf"(\d{{1,18}}|[1-9]\d{{0,2}}(?:[{other}\s'’]\d{{2,3}}){{0,4}}[{other}\s'’]\d{{3}})"
        rf"(?:[{mark}](\d{{1,18}}))?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
# Only the gateway's own form, since another sender's "close-7" may be a command in its own right.
_CLOSING_ID = re.compile(r"close-(gw-[0-9a-f]{32})")


class Booking(NamedTuple):
    """One row of the ledger. Its amounts are in the ledger's unit, and 0 for an empty cell."""

    line: int
    debit: Decimal
    credit: Decimal
    currencies: frozenset[str]  # Every code or sign that the row names.
    hints: frozenset[str]  # If it names none, those that the title or another cell hints at.


def ledger_key(id_: str) -> str:
    """Normalise an id, so that it matches after a trip through a spreadsheet or our own CSV.

    The gateway's credit or rollback counts under the id of the debit that it closes.
    """
    key = printable(id_.strip()).lstrip("'")
    return closing[1] if (closing := _CLOSING_ID.fullmatch(key)) else key


class Ledger:
    """A ledger's rows, kept on the disk. Without `decimal_mark`, the amounts must show it."""

    def __init__(self, path: Path, decimal_mark: str | None = None) -> None:
        self._path, self._marks = path, {decimal_mark} if decimal_mark else set(_NUMBERS)
        self._doubt: tuple[int, str] | None = None  # The first amount that either mark could mean.
        self._disk = Scratch("rows (id, line, debit, credit, names, PRIMARY KEY (id, line))")
        self.is_in_minor_units = False
        self._titled: set[str] = set()  # The currencies that the lines above the header hint at.
        with path.open("rb") as raw:  # It is opened only once, since it may be a pipe.
            file = TextIOWrapper(raw, json.detect_encoding(raw.peek()), "replace", newline="")
            for line, cells, hints in self._rows(file):
                self._keep(line, hints, *cells)
        if self._doubt and len(self._marks) > 1:
            line, text = self._doubt
            raise self._error(
                line,
                f"{text} can be read in two ways, since its mark may separate decimals or "
                "thousands. Give --decimal-mark",
            )
        self._mark = min(self._marks)

    def ids(self) -> Iterator[str]:
        return (row[0] for row in self._disk.rows("SELECT DISTINCT id FROM rows ORDER BY id"))

    def bookings(self, key: str) -> list[Booking]:
        rows = self._disk.rows("SELECT line, debit, credit, names FROM rows WHERE id = ?", key)
        return [
            Booking(
                line, self._value(debit), self._value(credit), *map(frozenset, json.loads(names))
            )
            for line, debit, credit, names in rows
        ]

    def _value(self, text: str) -> Decimal:
        return _readings(text)[self._mark]

    def _rows(self, file: TextIO) -> Iterator[tuple[int, list[str], set[str]]]:
        """Yield each row's line number, its id, amounts and currencies, and its hints."""
        lines = self._lines(file)
        above, separator, header = self._header(lines)
        self.is_in_minor_units = set(_MINOR) <= set(header)
        wanted = (
            *(_MINOR if self.is_in_minor_units else _MAJOR),
            *self._currency_columns(above, header),
        )
        if twice := [name for name in wanted if header.count(name) > 1]:
            raise self._error(above, f"two columns are called {twice[0]}")
        reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
        try:
            for cells in reader:
                line = above + reader.line_num
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise self._error(line, "it has more cells than the header. Quote its amounts")
                if _names(cells) != header:  # Files that were joined repeat the header.
                    row = dict(zip(header, cells, strict=False))
                    texts = [row.get(name, "").strip() for name in wanted]
                    others = [cell.strip() for name, cell in row.items() if name not in wanted]
                    hints = self._titled | {cell.upper() for cell in filter(is_a_currency, others)}
                    yield line, ["" if text.upper() in _NULLS else text for text in texts], hints
        except csv.Error as error:
            raise self._error(above + reader.line_num, f"it is not CSV ({error})") from None

    def _currency_columns(self, line: int, header: list[str]) -> list[str]:
        columns = list(filter(COLUMN.fullmatch, header))
        if not columns and (name := next(filter(DOUBTFUL_COLUMN.search, header), None)):
            cure = "If it does, rename it to currency. Otherwise delete it"
            raise self._error(line, f"the column {name} may name the amounts' currency. {cure}")
        return columns

    def _lines(self, file: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(partial(file.readline, LINE_CHARS_MAX + 1), ""), 1):
            if len(line) > LINE_CHARS_MAX:
                raise self._error(number, f"it is over {LINE_CHARS_MAX} characters long")
            yield line.lstrip("\ufeff").rstrip("\x1a")

    def _header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        for number, line in enumerate(islice(lines, HEADER_LINES_MAX), 1):
            for separator in _SEPARATORS:
                names = _names(next(csv.reader([line], delimiter=separator), []))
                if set(_MAJOR) <= set(names) or set(_MINOR) <= set(names):
                    return number, separator, names
            self._titled |= hints_in(line)
        raise CannotRun(
            f"The ledger {self._path} must be CSV with the columns id, debit and credit, "
            "or for minor units id, debit_minor and credit_minor. On the command line, "
            "name the ledger before the record."
        )

    def _keep(
        self, line: int, hints: set[str], id_: str, debit: str, credit: str, *currencies: str
    ) -> None:
        if not (debit or credit):
            return
        if "\ufffd" in "".join((id_, debit, credit, *currencies)):
            raise self._error(line, "it is not UTF-8. Save the ledger as CSV UTF-8")
        if id_.lower().rstrip(":") in ("", "total", "grand total"):
            raise self._error(line, "it has money but no id. If it is a total, delete it")
        if _ROUNDED_ID.fullmatch(id_):
            raise self._error(line, f"a spreadsheet rounded the id to {id_}. Import ids as text")
        for text in (debit, credit):
            self._learn_from(line, text)
        named = {*currencies, *UNITS.findall(debit), *UNITS.findall(credit)} - {""}
        names = [name.upper() for name in named], [] if named else list(hints)
        row = (ledger_key(id_), line, debit, credit, json.dumps(names))
        self._disk.run("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", *row)

    def _learn_from(self, line: int, text: str) -> None:
        readings = _readings(text)
        if not readings:
            raise self._error(line, f"{text[:40]} is not an amount without a sign, like 1234.50")
        if self._marks.isdisjoint(readings):
            raise self._error(line, f"{text} does not have the decimal mark {min(self._marks)!r}")
        self._marks &= readings.keys()
        if len(set(readings.values())) > 1:
            self._doubt = self._doubt or (line, text)

    def _error(self, line: int, cause: str) -> CannotRun:
        return CannotRun(f"Line {line} of the ledger {self._path}: {printable(cause)}.")


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.strip(' "').lower().split()) for cell in cells]


def _readings(text: str) -> dict[str, Decimal]:
    """Return what the text means under each decimal mark that it fits."""
    bare = " ".join(UNITS.sub("", text).split())  # This also handles no-break spaces.
    if bare == "-" or not text:  # The accounting format shows 0 as a dash.
        bare = "0"
    return {
        mark: Decimal(f"{re.sub(r'[^0-9]', '', found[1])}.{found[2] or ''}")
        for mark, number in _NUMBERS.items()
        if (found := number.fullmatch(bare))
    }
