"""A report's tables, which the text and the page both show.

Every cell has been through `printable`. A heading that begins with > is over figures. Money has
its unit in its heading or its cell, since a table may run on to another sheet.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from blackjack.common.wording import printable
from blackjack_contracts.fields import Json

RULES_ID_CHARS = 6


class Section(NamedTuple):
    title: str
    note: str
    headings: tuple[str, ...] = ()
    rows: Sequence[Sequence[str]] = ()
    ends_in_sum: bool = False


def section(
    title: str, note: str, heads: tuple[str, ...], rows: Iterable[Sequence[object]]
) -> Section:
    return Section(title, note, heads, [[printable(str(cell)) for cell in row] for row in rows])


def listing_note(listing: Json) -> str:
    count, listed = listing["count"], len(listing["listed"])
    if count > listed:
        return f"{count:,} in all, of which {listed:,} are listed. A higher --limit lists more."
    return "" if count else "None."
