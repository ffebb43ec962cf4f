"""A table's rules, as far as the record states them. Nothing is guessed from play.

An extract may begin after its table_opened. A round names its rules by their hash, so the default
rules are recognised even then. Such a config has an empty currency, until an event states it.
"""

from collections.abc import Mapping
from functools import cache

from blackjack.engine.config import TableConfig, config_of, full_rules
from blackjack_contracts import limits
from blackjack_contracts.commands import OpenTable
from blackjack_contracts.fields import Json
from blackjack_contracts.rules import MODES, RuleChoices
from blackjack_contracts.versions import DEFAULTS

_ANY_CURRENCY = "UNSTATED"


def stated_config(event: Mapping[str, object]) -> TableConfig | None:
    """Return the config that an event or a gap marker states, if a table could have it."""
    asked = {name: event.get(name) for name in ("mode", "currency", "rules")}
    try:
        command = OpenTable.model_validate({"id": "-", "table": "-"} | asked)
    except ValueError:
        return None
    rules = full_rules(command.mode, command.rules, edition=1)  # An old table lacks later rules.
    config = config_of(command.mode, command.currency, rules)
    return config if config.rules == asked["rules"] else None


def config_before(opened: Json) -> TableConfig | None:
    """Return the config that a table had before it reopened, as its `table_opened` states it."""
    return stated_config(opened | {"rules": opened.get("previous_rules") or opened.get("rules")})


def config_with(rules: Mapping[str, object], kept: TableConfig | None) -> TableConfig | None:
    """Return the config after a change of rules. A full set of rules fits only one mode."""
    currency = kept.currency if kept else ""
    for mode in [kept.mode] if kept else MODES:
        asked = {"mode": mode, "currency": currency or _ANY_CURRENCY, "rules": rules}
        if stated := stated_config(asked):
            return config_of(mode, currency, stated.rules)
    return None


@cache
def default_configs() -> dict[str, TableConfig]:
    """Return the default config for each edition, mode and number of decks, by its rules_id."""
    each = [
        config_of(mode, "", full_rules(mode, RuleChoices(decks=decks), edition))
        for edition in range(1, DEFAULTS + 1)
        for mode in MODES
        for decks in range(limits.DECKS_MIN, limits.DECKS_MAX + 1)
    ]
    return {config.rules_id: config for config in each}
