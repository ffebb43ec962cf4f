"""An operator's surrender prices, from a file."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from blackjack.errors import CannotRun
from blackjack.printable import printable
from blackjack.textfile import read_small_file
from blackjack_contracts.fields import SurrenderPrices

_Value = TypeVar("_Value")
_PRICES: TypeAdapter[dict[str, dict[str, int]]] = TypeAdapter(SurrenderPrices)


def read_price_list(path: Path) -> dict[str, dict[str, int]]:
    """From JSON, as in `rules.surrender_prices`, or from a CSV grid headed `total,2,3,…,T,A`."""
    text = read_small_file(path, "price list").strip()
    try:
        prices = _from_json(text) if text.startswith(("{", "[")) else _from_csv(text)
        return _PRICES.validate_python(prices, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = " against ".join(str(part)[:20] for part in first["loc"] if part != "[key]")
        problem = f"at {place or 'its top'}: {first['msg']}"
    except (ValueError, csv.Error, RecursionError) as error:
        problem = str(error)
    raise CannotRun(printable(f"Can't use the price list {path}: {problem}."))


def _from_json(text: str) -> object:
    return json.loads(text, object_pairs_hook=_each_once)


def _from_csv(text: str) -> object:
    lines = text.split("\n")
    delimiter = max(",;\t", key=lines[0].count)  # Spreadsheets differ by country.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [cells for row in reader if any(cells := [cell.strip() for cell in row])]
    if len(rows) < 2 or rows[0][0].lower() != "total":
        raise ValueError("it must be JSON, or CSV with rows under the heading total,2,3,...,T,A")
    cards = ["T" if card == "10" else card.upper() for card in rows[0][1:]]
    return _each_once((total, _csv_row(total, cards, cells)) for total, *cells in rows[1:])


def _csv_row(total: str, cards: list[str], cells: list[str]) -> dict[str, int | str]:
    if any(cells[len(cards) :]):
        raise ValueError(f"row {total[:20]} has more cells than the heading")
    return _each_once(
        (card, int(cell) if cell.isdecimal() else cell)
        for card, cell in zip(cards, cells, strict=False)
        if cell
    )


def _each_once(pairs: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    found: dict[str, _Value] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key[:20]} appears twice")
        found[key] = value
    return found
