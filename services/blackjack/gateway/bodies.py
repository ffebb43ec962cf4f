"""What the gateway's routes take and give. Types are strict, and an unknown field is refused."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from blackjack.api import answers
from blackjack_contracts.fields import (
    Currency,
    HandName,
    Json,
    Meta,
    Mode,
    Move,
    Name,
    Option,
    Player,
    Remark,
    RoundId,
    Strict,
    TableStatus,
    WindowNumber,
)
from blackjack_contracts.limits import NAME_CHARS_MAX, STAKE_MAX

_Language = Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8}){0,3}$")]
_Balance = Annotated[
    int | None, Field(description="In minor units. Null if the wallet does not answer.")
]
_Decimals = Annotated[
    dict[str, int | None],
    Field(description="The decimals of each currency in this answer, or null if they are unknown."),
]


class NewSession(Strict):
    """Who is about to play."""

    player: Player
    currency: Currency
    language: _Language | None = Field(default=None, description="A tag such as `en` or `it-IT`.")
    meta: Meta | None = Field(
        default=None, description="It goes on each bet and wallet call. The player can see it."
    )


class Launch(BaseModel):
    """A new session."""

    token: str = Field(description="The player's bearer token. It is shown only this once.")
    expires: int = Field(description="In milliseconds since 1970 UTC.")
    url: str = Field(description="Send the player's browser here.")


class Pause(Strict):
    """An order to refuse new bets."""

    reason: Remark = Field(min_length=1, description="For the log. Players don't see it.")
    game: Name | None = Field(default=None, description="Without it, every game is paused.")


class Play(Strict):
    id: Name = Field(description="Your idempotency key. Use a new one for each click.")
    round_id: RoundId


class Bet(Play):
    """The player's one bet of a round."""

    stakes: dict[HandName, Annotated[int, Field(ge=1, le=STAKE_MAX)]] = Field(
        min_length=1, max_length=16, description="The first stake on each hand, in minor units."
    )
    client_seed: Annotated[str, Field(max_length=NAME_CHARS_MAX)] | None = Field(
        default=None, description="The table gets its SHA-256 in hex, or else a random seed."
    )


class Action(Play):
    """The player's answer for one hand in one window."""

    window: WindowNumber
    hand: HandName
    action: Option = Field(description="One of the options that the window offers the hand.")


class Cancel(Play):
    """An order to take back the player's live bet."""


class Outcome(BaseModel):
    """A request that has not been refused."""

    id: str = Field(description="The request's own.")
    state: Literal["accepted", "pending"] = Field(description="While it is pending, repeat it.")
    command: str = Field(description="The command's id in the events, and its debit's transaction.")
    seq: int | None = Field(description="That of the table's answer, or null.")


class Offered(BaseModel):
    """A game that can be played in the session's currency."""

    game: str = Field(description="Its name in the routes.")
    mode: Mode
    currency: str
    min_stake: int = Field(description="The least first stake on a hand.")
    max_stake: int = Field(description="The greatest first stake on a hand.")
    max_round_stake: int | None = Field(description="The most for a round's first stakes in all.")
    status: TableStatus
    paused: bool = Field(description="Whether the operator has stopped new bets.")
    bettors: int = Field(description="How many have a bet in the open round.")
    boxes: list[str] = Field(description="The hands that may be bet on, from left to right.")
    fewest_boxes: int = Field(description="How many of them a bet must be on.")
    costs: dict[str, int] = Field(
        description="For each option that takes money: basis points of the hand's first stake. "
        "Round down."
    )
    return_percent: float = Field(
        description="Of first stakes, with no insurance or surrender. It assumes best play in the "
        "single game, and that every double and split is taken in the live one."
    )
    declining_percent: float | None = Field(
        description="Live: how far the return falls if every double and split is declined."
    )
    chart: dict[str, dict[str, Move]] | None = Field(
        description="Live: the croupier's move, by the hand and then the dealer's card."
    )


class Games(BaseModel):
    """The games, in the order of the games file."""

    games: list[Offered]


class Screen(answers.Screen):
    """A game's table, as its player sees it."""

    balance: _Balance
    decimals: _Decimals
    events: list[Json] | None = Field(
        description="With `events=true`: those of `last_round` and `round`, as the stream has them."
    )


class History(answers.History):
    """The player's rounds, the newest ended first."""

    decimals: _Decimals
    games: dict[str, str] = Field(description="The game of each table that is still offered.")


class Account(BaseModel):
    """The session, and the player's money in its currency."""

    currency: str
    decimals: _Decimals
    language: str | None = Field(description="As the operator gave it.")
    began: int = Field(description="In milliseconds since 1970 UTC.")
    now: int = Field(description="The gateway's clock. Hold deadlines and `not_before` against it.")
    balance: _Balance
    net: int = Field(description="Payouts less stakes, of the settled wagers made since `began`.")
    in_play: dict[str, str] = Field(
        description="The game of each round that holds money of the player's, by the round's id."
    )
    is_owed: bool = Field(
        description="Whether a credit or a rollback is on its way, so that `balance` may rise."
    )
