"""A table's config: its game, its currency and its rules in full."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import cast

import orjson

from blackjack.engine.standing_returns import STANDING_RETURNS
from blackjack_contracts.event_data import RulesData
from blackjack_contracts.fields import Json, Mode, WindowKind
from blackjack_contracts.rules import RuleChanges, default_rules
from blackjack_contracts.versions import DEFAULTS

Prices = dict[str, dict[str, int]]  # Basis points, by the hand's total and the dealer's card.
Limits = tuple[int, int, int | None]  # The least and most on a hand, and the most in a round.


@dataclass(frozen=True, slots=True)
class TableConfig:
    mode: Mode
    currency: str
    rules: RulesData  # As published, and shared between tables: never changed.
    rules_id: str

    @property
    def max_players(self) -> int:
        return self.rules.get("max_players", 1)

    def limits_in(self, currency: str) -> Limits | None:
        """Return None if the table does not play in that currency."""
        rules = self.rules
        own = rules if currency == self.currency else rules.get("currencies", {}).get(currency)
        return (own["min_stake"], own["max_stake"], own.get("max_round_stake")) if own else None

    def window_ms(self, kind: WindowKind) -> int:
        return self.rules["bet_ms"] if kind == "bets" else self.rules["decision_ms"]


def config_of(mode: Mode, currency: str, rules: RulesData) -> TableConfig:
    return _shared_config(mode, currency, orjson.dumps(rules, option=orjson.OPT_SORT_KEYS))


@lru_cache(maxsize=256)  # A casino has thousands of tables, and few sets of rules.
def _shared_config(mode: Mode, currency: str, canonical_rules: bytes) -> TableConfig:
    rules_id = sha256(canonical_rules).hexdigest()
    return TableConfig(mode, currency, orjson.loads(canonical_rules), rules_id)


def full_rules(mode: Mode, choices: RuleChanges | None, edition: int = DEFAULTS) -> RulesData:
    return changed_rules(mode, default_rules(mode, edition), choices)


def changed_rules(mode: Mode, kept: Mapping[str, object], changes: RuleChanges | None) -> RulesData:
    chosen = changes.model_dump(exclude_none=True) if changes else {}
    rules: Json = {**kept, **chosen}
    if not rules.get("currencies", True):
        del rules["currencies"]
    is_priced = "surrender_prices" in rules and not chosen.keys() & {"decks", "surrender_margin"}
    if mode == "live" and not is_priced and "surrender_prices" not in chosen:
        rules["surrender_prices"] = default_prices(rules["decks"], rules["surrender_margin"])
    return cast("RulesData", rules)


def default_prices(decks: int, margin: int) -> Prices:
    """A price is what standing returns, less the margin. One of zero or less is not offered."""
    return {
        total: {card: fair - margin for card, fair in row.items() if fair > margin}
        for total, row in STANDING_RETURNS[decks].items()
    }
