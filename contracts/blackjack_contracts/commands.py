"""Every command. Types are strict, and an unknown field is refused by name."""

from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from blackjack_contracts import limits
from blackjack_contracts.fields import (
    Currency,
    Game,
    HandName,
    Name,
    Player,
    Remark,
    RoundId,
    Stakes,
    SurrenderPrices,
    TableId,
    Whole,
    WindowNumber,
)

DEFAULT_MIN_STAKE = 100
DEFAULT_MAX_STAKE = 500_000
LIVE_ONLY_RULES = ("bet_ms", "max_players", "surrender_margin", "surrender_prices")


def milliseconds(time: str) -> int:
    """An RFC 3339 time as milliseconds since 1970, the form that events use."""
    moment = datetime.fromisoformat(time.upper())
    return round(moment.replace(microsecond=0).timestamp()) * 1000 + moment.microsecond // 1000


def _on_the_calendar(time: str) -> str:
    milliseconds(time)
    return time


_RFC_3339 = r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d{1,9})?([Zz]|[+-]\d\d:\d\d)$"
_Time = Annotated[str, Field(pattern=_RFC_3339), AfterValidator(_on_the_calendar)]
_Stake = Annotated[int, Field(ge=1, le=limits.STAKE_MAX)]
_Duration = Annotated[int, Field(ge=1, le=limits.WINDOW_MS_MAX)]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class RuleChoices(_Strict):
    """The rules that an operator sets. Any that is left out takes its default."""

    decks: Annotated[int, Field(ge=limits.DECKS_MIN, le=limits.DECKS_MAX)] | None = Field(
        default=None, description="Decks in the shoe. Default 6."
    )
    min_stake: _Stake | None = Field(
        default=None, description="The least first stake on a hand. Default 100."
    )
    max_stake: _Stake | None = Field(
        default=None, description="The greatest first stake on a hand. Default 500000."
    )
    decision_ms: _Duration | None = Field(
        default=None, description="A decision window's length. Default 10000 live, 300000 single."
    )
    bet_ms: _Duration | None = Field(
        default=None, description="Live only: the betting window's length. Default 15000."
    )
    max_players: Annotated[int, Field(ge=1, le=limits.PLAYERS_MAX)] | None = Field(
        default=None, description="Live only: the most bettors in a round. Default 5000."
    )
    surrender_margin: Annotated[int, Field(ge=0, le=10_000)] | None = Field(
        default=None, description="Live only: basis points off a hand's fair price. Default 200."
    )
    surrender_prices: SurrenderPrices | None = Field(
        default=None,
        description="Live only: basis points by total and dealer's card, in place of the margin.",
    )

    @model_validator(mode="after")
    def _stakes_in_order(self) -> Self:
        least, most = self.min_stake or DEFAULT_MIN_STAKE, self.max_stake or DEFAULT_MAX_STAKE
        if least > most:
            raise ValueError(f"min_stake ({least}) is above max_stake ({most})")
        return self


class BaseCommand(_Strict):
    """What every command has."""

    id: Name = Field(description="Unique, chosen by the sender. A retry is the same command.")
    table: TableId
    v: Annotated[int, Field(ge=1, le=1)] = Field(default=1, description="The format's version.")
    time: _Time | None = Field(default=None, description="RFC 3339. Only the pipe reads it.")

    def to_json(self) -> bytes:
        """The command as it is sent."""
        return self.__pydantic_serializer__.to_json(self, exclude_none=True)


class ControlCommand(BaseCommand):
    """An operator's command."""

    by: Name | None = Field(default=None, description="Who ordered it.")


class OpenTable(ControlCommand):
    """Open a table, reopen a closed one in its old mode and currency, or resume a halted one."""

    type: Literal["open_table"] = "open_table"
    mode: Game
    currency: Currency
    rules: RuleChoices | None = Field(default=None, description="Rules other than the defaults.")

    @model_validator(mode="after")
    def _rules_fit_the_game(self) -> Self:
        if self.mode == "single" and self.rules:
            for rule in LIVE_ONLY_RULES:
                if getattr(self.rules, rule) is not None:
                    raise ValueError(f"rules.{rule} is for live tables only")
        return self


class CloseTable(ControlCommand):
    """Refuse new bets, let a round with stakes finish, and close. An empty round ends void."""

    type: Literal["close_table"] = "close_table"
    reason: Remark | None = Field(default=None, description="Why the table closes.")


class VoidRound(ControlCommand):
    """End the open round in any state, and pay every stake back. It also ends a halt."""

    type: Literal["void_round"] = "void_round"
    round_id: RoundId
    reason: Remark | None = Field(default=None, description="Why the round is void.")


class PlayerCommand(BaseCommand):
    """A player's command in one round."""

    round_id: RoundId
    player: Player


class PlaceBet(PlayerCommand):
    """Place the player's one bet of the round. A single table deals at once."""

    type: Literal["place_bet"] = "place_bet"
    currency: Currency
    stakes: Stakes
    client_seed: Annotated[str, Field(max_length=limits.NAME_CHARS_MAX)] | None = Field(
        default=None, description="Any text. It stirs the shuffle."
    )


class CancelBet(PlayerCommand):
    """Take a bet back before the deal. The player may bet again."""

    type: Literal["cancel_bet"] = "cancel_bet"
    bet: Name = Field(description="The id of the place_bet command.")


class BaseAction(PlayerCommand):
    """A player's answer for one hand in one window."""

    window: WindowNumber
    hand: HandName


class FundedAction(BaseAction):
    """An answer that brings money."""

    amount: Whole = Field(
        description="The money taken: the stake on the hand, or half of it rounded down to insure."
    )


class Hit(BaseAction):
    """Draw a card."""

    type: Literal["hit"] = "hit"


class Stand(BaseAction):
    """Draw no more cards."""

    type: Literal["stand"] = "stand"


class Double(FundedAction):
    """Add a second stake, for exactly one more card."""

    type: Literal["double"] = "double"


class Split(FundedAction):
    """Add a second stake, on the second half of a pair."""

    type: Literal["split"] = "split"


class Insure(FundedAction):
    """Stake half as much again on the dealer's blackjack."""

    type: Literal["insure"] = "insure"


class Surrender(BaseAction):
    """Sell the stake back at the price offered."""

    type: Literal["surrender"] = "surrender"


class Decline(BaseAction):
    """Say no in any decision window but a turn."""

    type: Literal["decline"] = "decline"


class Expire(BaseCommand):
    """Close a window. The service honours only its own; the pipe honours any."""

    type: Literal["expire"] = "expire"
    round_id: RoundId
    window: WindowNumber


class ShowTable(BaseCommand):
    """Ask for what a screen needs after a reconnect."""

    type: Literal["show_table"] = "show_table"
    player: Player | None = Field(default=None, description="Whose stakes and answers to show.")


Action = Hit | Stand | Double | Split | Insure | Surrender | Decline
Command = OpenTable | CloseTable | VoidRound | PlaceBet | CancelBet | Action | Expire | ShowTable

COMMAND_MODELS: dict[str, type[Command]] = {
    model.model_fields["type"].default: model for model in get_args(Command)
}
CONTROL_TYPES = frozenset(
    kind for kind, model in COMMAND_MODELS.items() if issubclass(model, ControlCommand)
)

COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])


def parse_command(data: bytes | str) -> Command:
    """Read one command from JSON, or raise pydantic's ValidationError."""
    return COMMAND.validate_json(data)
