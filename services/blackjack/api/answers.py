"""What the routes answer, errors included. Data leaves only through a field named here."""

from http import HTTPStatus
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from blackjack_contracts.events import SettlementLine, Wager, Window
from blackjack_contracts.fields import Json, Mode, RoundEnd, TableStatus
from blackjack_contracts.rules import CurrencyLimits

_Table = Annotated[str, Field(description="The table's id.")]
_Number = Annotated[int, Field(description="The round's number at its table.")]
_RoundId = Annotated[str, Field(description="The round's id.")]
_Bettors = Annotated[int, Field(description="How many have a bet in the round.")]
_Next = Annotated[str | None, Field(description="The next page's path, or null.")]
_Cursor = Annotated[str | None, Field(description="The `cursor` of the next page, or null.")]
MEDIA_TYPE = "application/problem+json"

_SOON = {"Retry-After": "1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "GET"}, 429: _SOON, 503: _SOON}


class Result(BaseModel):
    """A round that has ended."""

    table: _Table
    round: _Number
    round_id: _RoundId
    time: int = Field(description="When it ended, in milliseconds since 1970 UTC.")
    outcome: RoundEnd
    bettors: _Bettors
    dealer_total: int | None = Field(description="Null if no card was dealt.")


class PlayerResult(Result):
    """A round that has ended, with the named player's money in it."""

    currency: str
    staked: int = Field(description="In minor units.")
    payout: int = Field(description="In minor units, stake included.")


class BetResult(PlayerResult):
    """A round that has ended, with the money of one bet that has the `meta` asked for."""

    player: str = Field(description="Whose bet it is.")


class History(BaseModel):
    """Rounds, the newest ended first."""

    rounds: list[BetResult | PlayerResult | Result]
    next: _Next
    next_cursor: _Cursor


class Listing(BaseModel):
    """A table in the lobby."""

    table: _Table
    status: TableStatus
    mode: Mode
    currency: str
    min_stake: int = Field(description="The least first stake on a hand.")
    max_stake: int = Field(description="The greatest first stake on a hand.")
    max_round_stake: int | None = Field(description="The most for a round's first stakes in all.")
    max_players: int = Field(description="The most bettors in a round.")
    currencies: dict[str, CurrencyLimits] = Field(description="Further ones, with their limits.")
    reserved: bool = Field(description="Whether only one player may bet, by the rule `player`.")
    round_id: str | None = Field(description="The open round's id, or null.")
    bettors: _Bettors
    results: list[Result] = Field(description="The latest, newest first.")


class Lobby(BaseModel):
    """Tables, in the order of their ids."""

    tables: list[Listing]
    next: _Next
    next_cursor: _Cursor


class Hand(BaseModel):
    """A hand's cards so far."""

    cards: list[str]
    total: int
    soft: bool = Field(description="Whether the total counts an ace as 11.")


class Bet(BaseModel):
    """The named player's part in a round."""

    player: str
    currency: str
    client_seed: str
    meta: dict[str, str] | None = Field(description="The bet's own.")
    wagers: list[Wager] = Field(description="All of the player's money in the round.")
    answered: list[str] = Field(description="The hands answered for in the open window.")
    staked: int = Field(description="The sum of the wagers.")
    payout: int | None = Field(description="Null until the round is settled or void.")
    lines: list[SettlementLine] = Field(description="What became of each wager.")


class Shuffle(BaseModel):
    """All that is needed to deal an ended round's cards again."""

    seed: str = Field(description="In hex. Its SHA-256 is the round's commitment.")
    client_seed_hashes: list[str] | None = Field(
        description="SHA-256 of each bet's, in the order placed. Null unless the player has a bet."
    )
    mix: str = Field(description="SHA-256 of those hashes, joined as bytes.")
    decks: int
    cards: list[str] = Field(description="In the order dealt.")


class Round(BaseModel):
    """One round, as the named player may see it."""

    table: _Table
    round: _Number
    round_id: _RoundId
    commitment: str = Field(description="SHA-256 of the seed, published before any bet.")
    not_before: int | None = Field(
        description="With `min_round_ms`: the earliest time to bet, in milliseconds since 1970 UTC."
    )
    outcome: RoundEnd | None = Field(description="Null while it is open.")
    time: int | None = Field(description="When it ended, in milliseconds since 1970 UTC.")
    bettors: _Bettors
    dealer: Hand
    hands: dict[str, Hand] = Field(description="By name, from left to right.")
    window: Window | None = Field(description="The open window, or null.")
    bet: Bet | None = Field(description="Null unless the named player has one.")
    shuffle: Shuffle | None = Field(description="Null until the seed is revealed.")


class Screen(Listing):
    """What a screen needs after a reconnect."""

    seq: int = Field(description="The table's latest event in this answer: stream from here.")
    rules: Json = Field(description="The rules in force, without `player`.")
    next_rules: Json | None = Field(description="The next round's, while a change waits.")
    round: Round | None = Field(description="The open round, or null.")
    last_round: Round | None = Field(description="The latest that ended, or null.")


class ReadTo(BaseModel):
    """The table's latest event that this service has."""

    seq: int = Field(description="0 if it has none.")
    time: int | None = Field(description="In milliseconds since 1970 UTC.")
    round_id: str | None = Field(description="The round that was open then, or null.")


class CommandState(BaseModel):
    """What became of a command."""

    table: _Table
    id: str
    state: Literal["unknown", "refused", "cancelled", "in_play", "settled", "done"]
    read_to: ReadTo
    seq: int | None = Field(default=None, description="That of the table's answer.")
    answer: str | None = Field(default=None, description="The answer's type of event.")
    reason: str | None = Field(default=None, description="A refusal's code.")
    round_id: str | None = Field(default=None, description="The round that the command names.")
    player: str | None = Field(default=None, description="The player that the command names.")
    currency: str | None = Field(default=None, description="If settled.")
    staked: int | None = Field(default=None, description="If settled: this command's money.")
    payout: int | None = Field(default=None, description="If settled: what that money paid.")


class CommandMatches(BaseModel):
    """The answer to an id without a table, unless exactly one table has that id."""

    id: str
    state: Literal["unknown", "several"] = Field(description="`unknown` if no table has it.")
    commands: list[CommandState] = Field(description="In the order of their tables' ids.")
    next: _Next
    next_cursor: _Cursor


class Problem(BaseModel):
    """An error, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str = Field(description="The status in words.")
    status: int
    detail: str = Field(description="The cause, in a sentence that may change.")
    parameter: str | None = Field(default=None, description="The one at fault, if one is.")
    reason: str | None = Field(default=None, description="If play is refused: a stable code.")


class Refused(Exception):
    """Raised to answer a request with an error. The `detail` never quotes the request."""

    def __init__(
        self, status: int, detail: str, parameter: str | None = None, reason: str | None = None
    ) -> None:
        self.status, self.detail, self.parameter, self.reason = status, detail, parameter, reason

    def response(self) -> Response:
        problem = Problem(title=HTTPStatus(self.status).phrase, **vars(self))
        body = problem.model_dump_json(exclude_none=True)
        return Response(body, self.status, _HEADERS.get(self.status), MEDIA_TYPE)


def bad_parameter(name: str, why: str) -> Refused:
    return Refused(400, f"{name}: {why}.", name)
