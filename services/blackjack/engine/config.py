"""A table's config: its game, its currency and its rules in full."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any

import orjson

from blackjack.engine.standing_returns import STANDING_RETURNS
from blackjack_contracts.commands import DEFAULT_MAX_STAKE, DEFAULT_MIN_STAKE, RuleChanges
from blackjack_contracts.fields import Mode, WindowKind

Prices = dict[str, dict[str, int]]  # Basis points, by the hand's total and the dealer's card.
Limits = tuple[int, int, int | None]  # The least and most on a hand, and the most in a round.

BOXES = {"live": frozenset("123"), "single": frozenset("12345")}
FEWEST_BOXES = {"live": 1, "single": 2}

# Old rounds are replayed with these, so they never change.
_BOTH_GAMES = {"decks": 6, "min_stake": DEFAULT_MIN_STAKE, "max_stake": DEFAULT_MAX_STAKE}
_DEFAULTS = {
    "single": _BOTH_GAMES | {"decision_ms": 300_000},
    "live": _BOTH_GAMES
    | {"decision_ms": 10_000, "bet_ms": 15_000, "max_players": 5000, "surrender_margin": 200},
}


@dataclass(frozen=True, slots=True)
class TableConfig:
    mode: Mode
    currency: str
    rules: dict[str, Any]  # As published, and shared between tables: never changed.
    rules_id: str
    decks: int
    min_stake: int
    max_stake: int
    decision_ms: int
    bet_ms: int = 0
    max_players: int = 1
    surrender_margin: int = 0
    surrender_prices: Prices | None = None
    player: str | None = None
    max_round_stake: int | None = None
    currencies: dict[str, dict[str, int]] | None = None

    def limits_in(self, currency: str) -> Limits | None:
        """None if the table does not play in it."""
        if currency == self.currency:
            return self.min_stake, self.max_stake, self.max_round_stake
        own = (self.currencies or {}).get(currency)
        return (own["min_stake"], own["max_stake"], own.get("max_round_stake")) if own else None

    def window_ms(self, kind: WindowKind) -> int:
        return self.bet_ms if kind == "bets" else self.decision_ms


def config_of(mode: Mode, currency: str, rules: dict[str, Any]) -> TableConfig:
    return _shared_config(mode, currency, orjson.dumps(rules, option=orjson.OPT_SORT_KEYS))


@lru_cache(maxsize=256)  # A casino has thousands of tables, and few sets of rules.
def _shared_config(mode: Mode, currency: str, canonical_rules: bytes) -> TableConfig:
    rules = orjson.loads(canonical_rules)
    return TableConfig(mode, currency, rules, sha256(canonical_rules).hexdigest(), **rules)


def full_rules(mode: Mode, choices: RuleChanges | None) -> dict[str, Any]:
    return changed_rules(mode, _DEFAULTS[mode], choices)


def changed_rules(mode: Mode, rules: dict[str, Any], changes: RuleChanges | None) -> dict[str, Any]:
    chosen = changes.model_dump(exclude_none=True) if changes else {}
    rules = rules | chosen
    if not rules.get("currencies", True):
        del rules["currencies"]
    is_priced = "surrender_prices" in rules and not chosen.keys() & {"decks", "surrender_margin"}
    if mode == "live" and not is_priced and "surrender_prices" not in chosen:
        rules["surrender_prices"] = default_prices(rules["decks"], rules["surrender_margin"])
    return rules


def default_prices(decks: int, margin: int) -> Prices:
    """What standing returns, less the margin. A price of nothing is not offered."""
    return {
        total: {card: fair - margin for card, fair in row.items() if fair > margin}
        for total, row in STANDING_RETURNS[decks].items()
    }
