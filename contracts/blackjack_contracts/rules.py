"""A table's rules, each declared once.

The models that set rules, the defaults, the command line's flags, what players may see and what a
signed entry carries are all derived from `Rules`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, create_model, model_validator

from blackjack_contracts import limits
from blackjack_contracts.fields import (
    Currency,
    Json,
    Mode,
    OnSilence,
    Player,
    Strict,
    SurrenderPrices,
    Tolerant,
    Whole,
)
from blackjack_contracts.versions import DEFAULTS, MAY_GROW

MODES: tuple[Mode, ...] = get_args(Mode)

_Decks = Annotated[int, Field(ge=limits.DECKS_MIN, le=limits.DECKS_MAX)]
_Stake = Annotated[int, Field(ge=1, le=limits.STAKE_MAX)]
_RoundStake = Annotated[int, Field(ge=1, le=limits.INTEGER_MAX)]
_Duration = Annotated[int, Field(ge=1, le=limits.WINDOW_MS_MAX)]
_Players = Annotated[int, Field(ge=1, le=limits.PLAYERS_MAX)]
_Margin = Annotated[int, Field(ge=0, le=10_000)]


class StakeLimits(Strict):
    """The limits for one further currency, in its own minor units."""

    min_stake: _Stake = Field(description="The smallest first stake on a hand.")
    max_stake: _Stake = Field(description="The largest first stake on a hand.")
    max_round_stake: _RoundStake | None = Field(
        default=None,
        description="The most that a round's first stakes in this currency may add up to.",
    )


class CurrencyLimits(Tolerant):
    """The limits for one further currency, in its own minor units."""

    min_stake: Whole = Field(description="The smallest first stake on a hand.")
    max_stake: Whole = Field(description="The largest first stake on a hand.")
    max_round_stake: Whole | None = Field(
        default=None,
        description="The most that a round's first stakes in this currency may add up to.",
    )


_Currencies = Annotated[
    dict[Currency, StakeLimits], Field(max_length=limits.FURTHER_CURRENCIES_MAX)
]


@dataclass(frozen=True, eq=False)
class Rule:
    """What is declared about a rule, beside its name and its type in events."""

    allowed: Any  # The type that a command may give it.
    defaults: Mapping[Mode, object] = field(default_factory=dict)  # Replays need these: edit none.
    modes: tuple[Mode, ...] = MODES
    is_public: bool = True  # Players may see it.
    changes_play: bool = False  # The cards, moves or payouts can't be checked without it.
    if_absent: object = None  # The value that plays as if the rule were not set.
    default_since: int = 1  # The edition of the defaults that first gave it one.
    may_unset: bool = False  # `set_rules` may take it away.


class Rules(Tolerant):
    """A table's rules in full."""

    decks: Annotated[Whole, Rule(_Decks, {"live": 6, "single": 6}, changes_play=True)] = Field(
        description="The number of decks in the shoe."
    )
    min_stake: Annotated[Whole, Rule(_Stake, {"live": 100, "single": 100})] = Field(
        description="The smallest first stake on a hand, in minor units."
    )
    max_stake: Annotated[Whole, Rule(_Stake, {"live": 500_000, "single": 500_000})] = Field(
        description="The largest first stake on a hand, in minor units."
    )
    decision_ms: Annotated[Whole, Rule(_Duration, {"live": 10_000, "single": 300_000})] = Field(
        description="The time allowed for a decision, in milliseconds."
    )
    bet_ms: Annotated[Whole | None, Rule(_Duration, {"live": 15_000}, ("live",))] = Field(
        default=None, description="The time from a round's first bet to the deal, in milliseconds."
    )
    max_players: Annotated[Whole | None, Rule(_Players, {"live": 5000}, ("live",))] = Field(
        default=None, description="The most players who may bet in one round."
    )
    surrender_margin: Annotated[Whole | None, Rule(_Margin, {"live": 200}, ("live",))] = Field(
        default=None,
        description="The basis points that are taken off each fair surrender price, unless a price "
        "list is given.",
    )
    surrender_prices: Annotated[
        SurrenderPrices | None, Rule(SurrenderPrices, modes=("live",), changes_play=True)
    ] = Field(
        default=None,
        description="The surrender prices in basis points of the stake, by the hand's total and "
        "the dealer's card.",
    )
    player: Annotated[
        Player | None, Rule(Player, modes=("single",), is_public=False, may_unset=True)
    ] = Field(default=None, description="The only player who may bet at the table.")
    max_round_stake: Annotated[Whole | None, Rule(_RoundStake, may_unset=True)] = Field(
        default=None,
        description="The most that all players' first stakes in a round may add up to.",
    )
    currencies: Annotated[dict[Currency, CurrencyLimits] | None, Rule(_Currencies)] = Field(
        default=None,
        description="Further currencies in which players may bet, each with its own limits.",
    )
    on_silence: Annotated[
        Annotated[OnSilence, MAY_GROW] | None,
        Rule(
            OnSilence,
            {"single": "chart"},
            ("single",),
            changes_play=True,
            if_absent="stand",
            default_since=2,
        ),
    ] = Field(
        default=None,
        description="What happens when a turn expires. With chart, the table finishes the round "
        "for the player. With stand, or at an older table that lacks this rule, that hand stands.",
    )
    min_round_ms: Annotated[Whole | None, Rule(_Duration, modes=("single",), may_unset=True)] = (
        Field(default=None, description="The least time between accepted bets, in milliseconds.")
    )


RULES: dict[str, Rule] = {
    name: next(each for each in declared.metadata if isinstance(each, Rule))
    for name, declared in Rules.model_fields.items()
}
OPTIONAL_RULES = tuple(name for name, rule in RULES.items() if rule.may_unset)
OptionalRule: Any = Literal[OPTIONAL_RULES]


def default_rules(mode: Mode, edition: int = DEFAULTS) -> Json:
    """All but the surrender prices, which the engine works out from the decks and the margin."""
    return {
        name: rule.defaults[mode]
        for name, rule in RULES.items()
        if mode in rule.defaults and rule.default_since <= edition
    }


def rules_not_for(mode: str) -> list[str]:
    return [name for name, rule in RULES.items() if mode not in rule.modes]


def _setting_of(name: str, rule: Rule) -> Any:
    """The rule as a field of a command. Its description tells its game and its default."""
    meaning = str(Rules.model_fields[name].description)
    if rule.modes != MODES:
        meaning = f"{rule.modes[0].title()} only: {meaning[0].lower()}{meaning[1:]}"
    if len(values := set(rule.defaults.values())) > 1:
        each = (f"{value} at a {mode} table" for mode, value in rule.defaults.items())
        meaning += f" The default is {', and '.join(each)}."
    elif values:
        meaning += f" The default is {values.pop()}."
    return rule.allowed | None, Field(default=None, description=meaning)


_Settings: Any = create_model(
    "_Settings", __base__=Strict, **{name: _setting_of(name, rule) for name, rule in RULES.items()}
)


class RuleChanges(_Settings):  # type: ignore[misc]
    """Rules for `set_rules`. Any that is left out stays as it is."""


class RuleChoices(RuleChanges):
    """Rules for `open_table`. A table keeps any that is left out; a new one takes the default."""

    @model_validator(mode="after")
    def _stakes_in_order(self) -> Self:
        # Only the table knows what a limit that is left out will be.
        if conflict := conflict_among(self.model_dump(exclude_none=True)):
            raise ValueError(conflict)
        return self


def conflict_among(rules: Mapping[str, Any]) -> str | None:
    """Why these stake limits can't stand together, if they can't."""
    further = {f"currencies.{code}.": each for code, each in rules.get("currencies", {}).items()}
    for path, each in {"": rules, **further}.items():
        for name in ("max_stake", "max_round_stake"):
            if each.get("min_stake", 0) > each.get(name, limits.INTEGER_MAX):
                return f"{path}min_stake ({each['min_stake']}) is above {name} ({each[name]})"
    return None


def conflict_with_defaults(mode: Mode, choices: RuleChoices | None) -> str | None:
    """Why a new table can't have these rules, if it can't."""
    chosen = choices.model_dump(exclude_none=True) if choices else {}
    return conflict_among(default_rules(mode) | chosen)


def misfit_for(mode: str, currency: str, rules: RuleChanges) -> str | None:
    """Why a table of this game and currency can't have these rules, if it can't."""
    for name in rules_not_for(mode):
        if getattr(rules, name) is not None:
            return f"rules.{name} is for {RULES[name].modes[0]} tables only"
    if currency in (rules.currencies or ()):
        return f"rules.currencies has the table's own currency, {currency}"
    return None
