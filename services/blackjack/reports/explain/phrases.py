"""What is said about a round, before a language is chosen for it.

`say("told.received", time=…)` names a sentence of the language files, and holds its values. Its
`str` is English, for the terminal. `for_page` words it in the page's language.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from blackjack.common.amounts import format_money
from blackjack.common.wording import printable
from blackjack.reports.explain.language import ENGLISH, words_of
from blackjack_contracts.fields import Json

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class Money:
    amount: int  # In minor units.
    currency: str

    def __str__(self) -> str:
        return format_money(self.amount, self.currency)


@dataclass(frozen=True, slots=True)
class Percent:
    basis_points: int

    def __str__(self) -> str:
        return f"{self.basis_points // 100}.{self.basis_points % 100:02}%"


@dataclass(frozen=True, slots=True)
class Untranslated:
    """The audit's own words, which are in English on every page."""

    english: str

    def __str__(self) -> str:
        return printable(self.english)


@dataclass(frozen=True, slots=True)
class Phrase:
    key: str
    values: tuple[tuple[str, "_Value"], ...]

    def __str__(self) -> str:
        parts = _parts(self, ENGLISH)
        return "".join(f"{part:,}" if isinstance(part, int) else str(part) for part in parts)


Text = Phrase | str  # A string is the same in every language, such as a name.
_Part = str | int | Money | Percent | Untranslated
_Value = _Part | Phrase | tuple["_Value", ...]  # A tuple's items follow one another.


def say(key: str, **values: _Value) -> Phrase:
    """A value named `count` chooses between the key's forms `one` and `other`."""
    if "count" in values:
        key += ".one" if values["count"] == 1 else ".other"
    return Phrase(key, tuple(values.items()))


def name_of(section: str, code: str) -> Text:
    """Return the words for a code from the record. A code that has none stands for itself."""
    key = f"{section}.{code}"
    return say(key) if key in words_of(ENGLISH) else code.replace("_", " ")


def listed(items: Sequence[Text], last: Literal["and", "or", "comma"] = "and") -> Text:
    """Join the items with commas, and the last one with `last`."""
    if len(items) < 2:
        return items[0] if items else ""
    most = tuple(part for item in items[:-1] for part in (", ", item))[1:]
    return say(f"list.{last}", most=most, last=items[-1])


def sentences(first: Phrase, second: Phrase) -> Phrase:
    return say("list.sentences", first=first, second=second)


def for_page(text: Text, language: str) -> str | list[str | int | Json]:
    """Return the text, or its parts if it has figures, which the browser writes in its locale."""
    parts: list[str | int | Json] = []
    for part in _parts(text, language):
        if isinstance(part, str) and parts and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part if isinstance(part, str | int) else asdict(part))
    return parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts


def _parts(value: _Value, language: str) -> Iterator[_Part]:
    if isinstance(value, Phrase):
        values = dict(value.values)
        for index, piece in enumerate(_PLACEHOLDER.split(words_of(language)[value.key])):
            if index % 2:
                yield from _parts(values[piece], language)
            elif piece:
                yield piece
    elif isinstance(value, tuple):
        for item in value:
            yield from _parts(item, language)
    else:
        yield printable(value) if isinstance(value, str) else value
