"""The languages of the round page. Each is one file in languages/, and en.toml explains them."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from blackjack_contracts.fields import Json

ENGLISH = "en"
_FOLDER = files(__package__) / "languages"
_NOT_FOR_THE_SCRIPT = ("page", "told", "audit", "log")  # Python words these sections.
# Of a BCP 47 tag, only the language and the region count. A script between them is passed over.
_TAG = re.compile(r"([a-z]{2,3})(?:-[a-z]{4})?(?:-([a-z]{2}|[0-9]{3}))?(?:-|$)")


@dataclass(frozen=True, slots=True)
class Language:
    code: str  # The language of the words, such as `it`.
    locale: str  # How the browser writes numbers, such as `it-CH`.

    @property
    def constants(self) -> Json:
        """Return the constants that page-words.js needs."""
        words = words_of(self.code).items()
        needed = {key: text for key, text in words if key.split(".")[0] not in _NOT_FOR_THE_SCRIPT}
        return {"LOCALE": self.locale, "WORDS": needed}


def language_codes() -> list[str]:
    names = [file.name for file in _FOLDER.iterdir()]
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def language_for(tag: str | None) -> Language:
    """A language that has no file gets English words, and keeps its own way to write numbers."""
    if not (match := _TAG.match((tag or "").lower().replace("_", "-"))):
        return Language(ENGLISH, ENGLISH)
    code, region = match.groups()
    locale = f"{code}-{region.upper()}" if region else code
    return Language(code if code in language_codes() else ENGLISH, locale)


@cache
def words_of(code: str) -> dict[str, str]:
    """Return each sentence of a language by its dotted key, such as `felt.dealer`."""
    return dict(_flattened(tomllib.loads((_FOLDER / f"{code}.toml").read_text(encoding="utf-8"))))


def _flattened(table: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
