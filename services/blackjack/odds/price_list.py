"""An operator's surrender prices, from a file."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.common.wording import printable
from blackjack_contracts.fields import SurrenderPrices

_Value = TypeVar("_Value")
_PRICES: TypeAdapter[dict[str, dict[str, int]]] = TypeAdapter(SurrenderPrices)
# Spreadsheets separate cells in different ways, and people put titles above the grid.
_HEADING = re.compile(r'^[,;\t" ]*total[" ]*(?P<delimiter>[,;\t])', re.IGNORECASE | re.MULTILINE)


def read_price_list(path: Path) -> dict[str, dict[str, int]]:
    """Read JSON, as in `rules.surrender_prices`, or a CSV grid headed `total,2,3,…,T,A`."""
    text = read_small_file(path, "price list")
    try:
        prices = _from_json(text) if text.lstrip().startswith(("{", "[")) else _from_csv(text)
        return _PRICES.validate_python(prices, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        cell = " against ".join(str(part)[:20] for part in first["loc"] if part != "[key]")
        problem = f"at {cell or 'its top'}: {first['msg']}"
        if first["type"] == "int_type":
            problem += f" in plain digits, such as 16838, and not {str(first['input'])[:20]!r}"
    except (ValueError, csv.Error, RecursionError) as error:
        problem = str(error)
    raise CannotRun(printable(f"Can't use the price list {path}: {problem}."))


def _from_json(text: str) -> object:
    return json.loads(text, object_pairs_hook=_each_once)


def _from_csv(text: str) -> object:
    if not (heading := _HEADING.search(text)):
        raise ValueError("it must be JSON, or CSV under the heading total,2,3,...,T,A")
    lines = text[heading.start() :].split("\n")
    reader = csv.reader(lines, delimiter=heading["delimiter"], skipinitialspace=True)
    names, *rows = [cells for row in reader if any(cells := [cell.strip() for cell in row])]
    names = ["T" if name == "10" else name.upper() for name in names]
    if not rows:
        raise ValueError("it has no rows under its heading")
    by_name = [_csv_row(names, cells) for cells in rows]
    return _each_once((str(row.pop("TOTAL", "")), row) for row in by_name)


def _csv_row(names: list[str], cells: list[str]) -> dict[str, int | str]:
    if any(cells[len(names) :]):
        raise ValueError(f"row {cells[0][:20]} has more cells than the heading")
    return _each_once(
        # 16.000 is refused, since in some countries it is sixteen thousand.
        (name, int(whole[1]) if (whole := re.fullmatch(r"(\d+)(\.00?)?", cell)) else cell)
        for name, cell in zip(names, cells, strict=False)
        if cell
    )


def _each_once(pairs: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    found: dict[str, _Value] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key[:20]} appears twice")
        found[key] = value
    return found
