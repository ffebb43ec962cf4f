"""The games file: which games the gateway offers, and at which tables."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError, model_validator

from blackjack.common.errors import CannotRun
from blackjack.common.text import read_small_file
from blackjack.common.wording import printable
from blackjack_contracts.fields import Currency, Json, Strict, TableId
from blackjack_contracts.rules import RuleChanges, conflict_among, default_rules, misfit_for

GAMES_MAX = 200  # The list of games is one answer, without pages.
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"  # It stands in a URL as it is.


class SharedGame(Strict):
    """A table that an operator has opened."""

    table: TableId


class PersonalGame(Strict):
    """Each player gets a table of their own."""

    mode: Literal["single"]
    currency: Currency
    rules: RuleChanges = RuleChanges()

    @property
    def named_rules(self) -> Json:
        return dict(self.rules.model_dump(exclude_none=True))

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        if self.rules.player:
            raise ValueError("rules.player is the gateway's to set")
        misfit = misfit_for(self.mode, self.currency, self.rules)
        if why := misfit or conflict_among(default_rules(self.mode) | self.named_rules):
            raise ValueError(why)
        return self


Game = SharedGame | PersonalGame


def read_games(path: Path) -> dict[str, Game]:
    try:
        found = tomllib.loads(read_small_file(path, "games file"))
        if unknown := found.keys() - {"games"}:
            raise ValueError(f"{min(unknown)} is unknown: each game is a [games.NAME] section")
        games = found.get("games")
        if not (isinstance(games, dict) and 0 < len(games) <= GAMES_MAX):
            raise ValueError(f"it needs 1 to {GAMES_MAX} sections such as [games.solo]")
        return {name: _game(name, fields) for name, fields in games.items()}
    except (ValueError, RecursionError) as error:
        cause = printable(str(error)).rstrip(".")
        end = "" if cause.endswith("?") else "."
        raise CannotRun(f"The games file {path} is wrong: {cause}{end}") from None


def _game(name: str, fields: object) -> Game:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"the name {name[:64]!r} must be 1 to 64 letters, digits, '-' and '_'")
    if not isinstance(fields, dict):
        raise ValueError(f"games.{name} must be a section, as in [games.{name}]")
    if "table" in fields and fields.keys() & PersonalGame.model_fields.keys():
        raise ValueError(
            f"games.{name} has a table, so it takes nothing else. Its rules are the table's own"
        )
    if fields.get("mode") == "live":
        raise ValueError(f"games.{name} is live, so it takes only a table that an operator opened")
    try:
        return (SharedGame if "table" in fields else PersonalGame).model_validate(fields)
    except ValidationError as error:
        faults = error.errors()
        # A misspelt field is also a missing one, and the misspelling is the one to mend.
        fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
        where = ".".join(map(str, ("games", name, *fault["loc"])))
        if fault["type"] == "extra_forbidden":
            raise ValueError(f"{where} is unknown. {_hint_for(*map(str, fault['loc']))}") from None
        raise ValueError(f"{where}: {fault['msg'].removeprefix('Value error, ')}") from None


def _hint_for(*path: str) -> str:
    rules = RuleChanges.model_fields
    if path[0] in rules:
        return "It belongs in rules"
    known = rules if path[1:] else SharedGame.model_fields | PersonalGame.model_fields
    like = get_close_matches(path[-1], known.keys() - {path[-1]}, n=1)
    return f"Did you mean {like[0]}?" if like else "See docs/gateway-reference.md"
