"""What the log says of a round, and what a slip says of one player in it."""

from typing import Annotated, Literal, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from blackjack_contracts.events import SettlementLine
from blackjack_contracts.fields import (
    Card,
    Currency,
    Digest,
    HandName,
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
from blackjack_contracts.versions import UpgradeNeeded

# Of entries and slips. An audit derives them again, so any change needs a new one.
ENTRY_VERSION = 1
CARDS_MAX = 52 * DECKS_MIN  # The smallest shoe. No round can take so many.


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)  # An audit needs none.


class RoundEntry(_Part):
    """An ended round. It is public."""

    v: Literal[1]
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


def check_entry_version(version: object) -> None:
    if type(version) is int and version > ENTRY_VERSION:
        raise UpgradeNeeded(
            f"The signed log has an entry or a slip of version {version}, which is from a later "
            "release: upgrade blackjack to read it."
        )


def parsed(model: type[_Model], data: bytes, what: str) -> _Model:
    try:
        fields = orjson.loads(data)
        check_entry_version(fields.get("v") if type(fields) is dict else None)
        return model.model_validate_json(data)
    except orjson.JSONDecodeError:
        raise NotProven(f"{what} is not JSON") from None
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(map(str, fault["loc"][:1])) or "form"
        raise NotProven(f"{what} has a wrong {field}: {fault['msg']}") from None
