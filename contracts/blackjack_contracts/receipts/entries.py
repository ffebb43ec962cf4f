"""What the log says of a round, and what a slip says of one player in it."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from blackjack_contracts.events import SettlementLine
from blackjack_contracts.fields import (
    Card,
    Currency,
    Digest,
    HandName,
    Json,
    Meta,
    Mode,
    Move,
    Mover,
    Name,
    Option,
    RoundEnd,
    Stakes,
    Whole,
)
from blackjack_contracts.limits import DECKS_MAX, DECKS_MIN, PRICE_MAX
from blackjack_contracts.receipts.text import NotProven
from blackjack_contracts.rules import RULES, RuleChanges
from blackjack_contracts.versions import UpgradeNeeded

# An audit derives entries and slips again, so any change to them needs a new version.
SLIP_VERSION = 1
ENTRY_VERSION = 2  # Only an entry with `rules` has it. An older checker then says to upgrade.
_IN_VERSION_1 = ("decks", "surrender_prices")  # As the fields `decks` and `prices`.
_SIGNED_RULES = {
    name: rule for name, rule in RULES.items() if rule.changes_play and name not in _IN_VERSION_1
}
CARDS_MAX = 52 * DECKS_MIN  # The smallest shoe. No round can take so many.


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)  # An audit needs none.


class RoundEntry(_Part):
    """An ended round. It is public."""

    v: Literal[1, 2]
    table: Name
    round: Whole
    round_id: Name
    seq: Whole
    time: Whole
    head_hash: str
    outcome: RoundEnd
    mode: Mode
    decks: Annotated[int, Field(ge=DECKS_MIN, le=DECKS_MAX)]
    commitment: Digest
    seed: Digest | None
    mix: Digest
    cards: Annotated[list[tuple[HandName, Card]], Field(max_length=CARDS_MAX)]
    moves: list[tuple[HandName, Move, Mover]]
    prices: dict[HandName, Annotated[int, Field(ge=0, le=PRICE_MAX)]]
    slips: Whole
    slips_root: str
    rules: RuleChanges | None = None

    @model_validator(mode="after")
    def _has_rules_only_in_version_2(self) -> Self:
        if (self.rules is None) != (self.v == 1):
            raise ValueError("an entry has rules if its version is 2, and otherwise none")
        return self


def rules_to_sign(rules: Mapping[str, object]) -> Json:
    """The rules by which a round is played otherwise than version 1 of an entry says."""
    return {
        name: rules[name]
        for name, rule in _SIGNED_RULES.items()
        if rules.get(name, rule.if_absent) != rule.if_absent
    }


class SlipBet(_Part):
    id: Name
    currency: Currency
    stakes: Stakes
    client_seed: str
    cancelled: bool = False


class SlipAction(_Part):
    hand: HandName
    action: Option
    ref: Name | None = None
    amount: Whole | None = None


class SlipRefusal(_Part):
    id: Name
    type: Name
    reason: Name
    time: Whole


class SlipSettlement(_Part):
    currency: Currency
    staked: Whole
    payout: Whole
    lines: list[SettlementLine]
    meta: Meta | None = None


class Slip(_Part):
    """One player's part in a round. Only its salted hash is public."""

    v: Literal[1]
    player: Name
    salt: str
    bets: list[SlipBet] = []
    actions: list[SlipAction] = []
    refusals: list[SlipRefusal] = []
    withdrawn: list[Name] = []
    settlement: SlipSettlement | None = None


_Model = TypeVar("_Model", RoundEntry, Slip)


def check_entry_version(fields: Json, latest: int = ENTRY_VERSION) -> None:
    """Raises UpgradeNeeded for a later version, or for a rule that this release does not know."""
    version, rules = fields.get("v"), fields.get("rules")
    if type(version) is int and version > latest:
        raise _later(f"an entry or a slip of version {version}")
    if version == ENTRY_VERSION and type(rules) is dict and _has_a_later_rule(rules):
        raise _later("an entry with a rule of play")


def _has_a_later_rule(rules: Json) -> bool:
    """A later release may add a rule, or a word to one that we know."""
    try:
        RuleChanges.model_validate(rules)
    except ValidationError as error:
        if any(e["type"] == "literal_error" and type(e["input"]) is str for e in error.errors()):
            return True
    return not rules.keys() <= _SIGNED_RULES.keys()


def _later(what: str) -> UpgradeNeeded:
    return UpgradeNeeded(
        f"The signed log has {what}, which is from a later release: upgrade blackjack to read it."
    )


def parsed(model: type[_Model], data: bytes, what: str) -> _Model:
    try:
        if type(fields := orjson.loads(data)) is dict:
            check_entry_version(fields, SLIP_VERSION if model is Slip else ENTRY_VERSION)
        return model.model_validate_json(data)
    except orjson.JSONDecodeError:
        raise NotProven(f"{what} is not JSON") from None
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(map(str, fault["loc"][:1])) or "form"
        raise NotProven(f"{what} has a wrong {field}: {fault['msg']}") from None
