"""Every command. Types are strict, and an unknown field is refused by name."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from blackjack_contracts import limits
from blackjack_contracts.fields import (
    Currency,
    Game,
    HandName,
    Meta,
    Name,
    Player,
    Remark,
    RoundId,
    Stakes,
    Strict,
    TableId,
    Whole,
    WindowNumber,
)
from blackjack_contracts.rules import RULES, OptionalRule, RuleChanges, RuleChoices, misfit_for


def milliseconds(time: str) -> int:
    """An RFC 3339 time as milliseconds since 1970, the form that events use."""
    moment = datetime.fromisoformat(time.upper())
    return round(moment.replace(microsecond=0).timestamp()) * 1000 + moment.microsecond // 1000


def _with_seconds(time: str) -> str:
    """Java leaves them out on an exact minute. It must be on the calendar too."""
    milliseconds(time)
    return time if time[16] == ":" else f"{time[:16]}:00{time[16:]}"


_RFC_3339 = r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?([Zz]|[+-]\d\d:\d\d)$"
_Time = Annotated[str, Field(pattern=_RFC_3339), AfterValidator(_with_seconds)]


class BaseCommand(Strict):
    """What every command has."""

    answers: ClassVar[tuple[str, ...]]  # The first event, if the table accepts it.

    id: Name = Field(description="A unique id that the sender chooses. A retry keeps it.")
    table: TableId
    v: Annotated[int, Field(ge=1, le=1)] | None = Field(
        default=1, description="The format's version."
    )
    time: _Time | None = Field(
        default=None, description="A time in RFC 3339. Only `blackjack pipe` reads it."
    )
    meta: Meta | None = None

    def to_json(self) -> bytes:
        """The command as it is sent."""
        return self.__pydantic_serializer__.to_json(self, exclude_none=True)


class ControlCommand(BaseCommand):
    """An operator's command."""

    by: Name | None = Field(default=None, description="Who gave the order.")


class OpenTable(ControlCommand):
    """Open a new table, reopen a closed one, or resume a halted one."""

    answers = ("table_opened", "table_resumed")
    type: Literal["open_table"] = "open_table"
    mode: Game
    currency: Currency
    rules: RuleChoices | None = Field(default=None, description="The rules to set.")

    @model_validator(mode="after")
    def _rules_fit_the_game(self) -> Self:
        if self.rules and (misfit := misfit_for(self.mode, self.currency, self.rules)):
            raise ValueError(misfit)
        return self


class ReopenTable(ControlCommand):
    """Open a closed table with the rules that it last had."""

    answers = ("table_opened",)
    type: Literal["reopen_table"] = "reopen_table"


class SetRules(ControlCommand):
    """Change the named rules from the next round. A round with no bets is replaced at once."""

    answers = ("rules_changed",)
    type: Literal["set_rules"] = "set_rules"
    rules: RuleChanges | None = Field(default=None, description="The rules to change.")
    unset: Annotated[list[OptionalRule], Field(max_length=len(RULES))] | None = Field(
        default=None, description="The optional rules to remove."
    )

    @model_validator(mode="after")
    def _names_each_rule_one_way(self) -> Self:
        if self.rules is None and self.unset is None:
            raise ValueError("give rules, or unset")
        for name in self.unset or ():
            if getattr(self.rules, name, None) is not None:
                raise ValueError(f"{name} is both in rules and in unset")
        return self


class CloseTable(ControlCommand):
    """Refuse new bets, and close after the round. A round with no bets is voided at once."""

    answers = ("table_closing",)
    type: Literal["close_table"] = "close_table"
    reason: Remark | None = Field(default=None, description="Why the table closes.")


class VoidRound(ControlCommand):
    """Call off the open round, and give every stake back. This also ends a table's halt."""

    answers = ("player_settled", "round_ended")
    type: Literal["void_round"] = "void_round"
    round_id: RoundId
    reason: Remark | None = Field(default=None, description="Why the round is void.")


class PlayerCommand(BaseCommand):
    """A player's command in one round."""

    round_id: RoundId
    player: Player


class PlaceBet(PlayerCommand):
    """Place the player's only bet of the round. A single table then deals at once."""

    answers = ("bet_placed",)
    type: Literal["place_bet"] = "place_bet"
    currency: Currency
    stakes: Stakes
    client_seed: Annotated[str, Field(max_length=limits.NAME_CHARS_MAX)] | None = Field(
        default=None,
        description="A random text that is mixed into the shuffle. It can never be erased, and may "
        "hold NUL.",
    )
    valid_until: Whole | None = Field(
        default=None,
        description="Single only: the time after which the bet expires, in milliseconds since 1970 "
        "UTC.",
    )


class CancelBet(PlayerCommand):
    """Take a bet back before the deal. The player may bet again."""

    answers = ("bet_cancelled",)
    type: Literal["cancel_bet"] = "cancel_bet"
    bet: Name = Field(description="The id of the place_bet command.")


class Withdraw(PlayerCommand):
    """Give up on the command whose id is `ref`, whether or not it has reached the table."""

    answers = ("bet_withdrawn", "bet_cancelled")
    type: Literal["withdraw"] = "withdraw"
    ref: Name = Field(description="The id of the command whose money is held.")

    @model_validator(mode="after")
    def _has_an_id_of_its_own(self) -> Self:
        if self.id == self.ref:
            raise ValueError("id may not equal ref")
        return self


class BaseAction(PlayerCommand):
    """A player's answer for one hand in one window."""

    answers = ("action_taken",)
    window: WindowNumber
    hand: HandName


class FundedAction(BaseAction):
    """An answer that brings money."""

    amount: Whole = Field(
        description="The money taken. It is the hand's stake, or for insurance half, rounded down."
    )


class Hit(BaseAction):
    """Draw a card."""

    type: Literal["hit"] = "hit"


class Stand(BaseAction):
    """Draw no more cards."""

    type: Literal["stand"] = "stand"


class Double(FundedAction):
    """Add a second stake to the hand, which then gets exactly one more card."""

    type: Literal["double"] = "double"


class Split(FundedAction):
    """Split a pair into two hands, and put a second stake on the second one."""

    type: Literal["split"] = "split"


class Insure(FundedAction):
    """Bet half of the hand's stake that the dealer will make blackjack."""

    type: Literal["insure"] = "insure"


class Surrender(BaseAction):
    """Sell the stake on the hand back to the house, at the price offered."""

    type: Literal["surrender"] = "surrender"


class Decline(BaseAction):
    """Say no to an offer of insurance or surrender, or to a live table's double or split."""

    type: Literal["decline"] = "decline"


class Expire(BaseCommand):
    """Close a window. The game server sends this. Only `blackjack pipe` accepts it from you."""

    answers = ("window_closed",)
    type: Literal["expire"] = "expire"
    round_id: RoundId
    window: WindowNumber


class ShowTable(BaseCommand):
    """Ask for the table's present state, for example to draw it after a reconnect."""

    answers = ("table_shown",)
    type: Literal["show_table"] = "show_table"
    player: Player | None = Field(
        default=None, description="The player whose stakes and answers to show."
    )


Action = Hit | Stand | Double | Split | Insure | Surrender | Decline
Betting = PlaceBet | CancelBet | Withdraw
Command = (
    OpenTable
    | ReopenTable
    | SetRules
    | CloseTable
    | VoidRound
    | Betting
    | Action
    | Expire
    | ShowTable
)

COMMAND_MODELS: dict[str, type[Command]] = {
    model.model_fields["type"].default: model for model in get_args(Command)
}
CONTROL_TYPES = frozenset(
    kind for kind, model in COMMAND_MODELS.items() if issubclass(model, ControlCommand)
)

COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])
BETTING_TYPES = frozenset(model.model_fields["type"].default for model in get_args(Betting))


def parse_command(data: bytes | str) -> Command:
    """Read one command from JSON, or raise pydantic's ValidationError."""
    return COMMAND.validate_json(data)
