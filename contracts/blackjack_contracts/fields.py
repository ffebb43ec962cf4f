"""Field types that commands and events share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from blackjack_contracts.limits import (
    INTEGER_MAX,
    META_PAIRS_MAX,
    NAME_CHARS_MAX,
    PRICE_MAX,
    REASON_CHARS_MAX,
)

Json = dict[str, Any]  # A command or an event, as JSON reads it.

Mode = Literal["live", "single"]
Move = Literal["hit", "stand", "double", "split"]
Mover = Literal["player", "chart", "expiry", "rule"]
Option = Literal["hit", "stand", "double", "split", "insure", "surrender", "decline"]
OnSilence = Literal["chart", "stand"]
WindowEnd = Literal["answers", "expiry"]
RoundEnd = Literal["settled", "void"]
WagerKind = Literal["bet", "double", "split", "insurance"]
Outcome = Literal["blackjack", "win", "push", "lose", "surrender", "void"]
TableStatus = Literal["open", "closing", "closed", "halted"]

# The manual's tables are made from the comments in these four.
WindowKind = Literal[
    "bets",  # Live. It asks no hand, and the cards come even if every bet was taken back.
    "insurance",  # `insure` or `decline`.
    "double",  # Live: `double` or `decline`.
    "split",  # Live: `split` or `decline`.
    "surrender",  # Live: `surrender` or `decline`.
    "turn",  # Single: the legal ones of `hit`, `stand`, `double` and `split`.
]
Reason = Literal[
    "wrong_currency",  # The table does not play in that currency.
    "wrong_hands",  # A live bet is on 1 to 3 of the hands 1 to 3, a single bet on 2 to 5 of 1 to 5.
    "stake_out_of_range",  # A stake is outside `min_stake` to `max_stake`.
    "already_bet",  # The player has a bet in this round.
    "bets_closed",  # The cards are dealt.
    "table_full",  # The round has `max_players` bettors.
    "unknown_bet",  # The player has no such bet to cancel, or the id to withdraw is another's.
    "window_closed",  # That window is not open.
    "not_asked",  # The window does not ask that hand, or the player has no stake on it.
    "already_answered",  # The player has answered for that hand.
    "not_allowed",  # The action is not offered, or the table can't have that mode or those rules.
    "wrong_amount",  # `amount` is not what the action takes.
    "table_open",  # `open_table` or `reopen_table` met a table that is open or closing.
    "table_closed",  # A bet, `close_table` or `set_rules` met a table that is closing or closed.
    "table_halted",  # The table waits for an operator.
    "wrong_player",  # The table is another player's, by its rule `player`.
    "round_limit",  # The round's first stakes would add up to more than `max_round_stake`.
    "expired",  # A single table read the bet after its `valid_until`, or after a restore.
    "withdrawn",  # The player's `withdraw` named this id before the command came.
    "too_soon",  # The bet was queued before its round's `not_before`.
    "in_play",  # A `withdraw` came after the deal. The round will end by itself.
]
StaleReason = Literal[
    "round_over",  # The command's round is not the open one.
    "window_over",  # An `expire` names a window that is not running.
    "quota",  # The round has refused too many commands of that player, or of all without a bet.
]
DeadLetterReason = Literal[
    "empty",  # The record has no value.
    "too_large",  # The value is over the size limit.
    "not_json",  # The value is not JSON in UTF-8.
    "invalid_command",  # A type or field is missing, unknown or out of range. The detail names it.
    "wrong_topic",  # The command belongs on another topic.
    "foreign_expiry",  # An `expire` did not come from the service.
    "unknown_table",  # No table of that id was ever opened.
    "undecodable",  # The Kafka client could not read the record.
    "engine_fault",  # A fault kept a new table from opening.
]

Name = Annotated[str, Field(min_length=1, max_length=NAME_CHARS_MAX)]
Remark = Annotated[str, Field(max_length=REASON_CHARS_MAX)]
Whole = Annotated[int, Field(ge=0, le=INTEGER_MAX)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Card = Annotated[str, Field(pattern=r"^[A2-9TJQK][CDHS]$")]

TableId = Annotated[Name, Field(description="The table's id, which is also the record's key.")]
RoundId = Annotated[Name, Field(description="The id that round_opened gave the round.")]
Player = Annotated[Name, Field(description="The player's pseudonym. Events can't be erased.")]
WindowNumber = Annotated[Whole, Field(description="The window's number in its round, from 1.")]
Currency = Annotated[
    str, Field(pattern=r"^[A-Z][A-Z0-9]{2,7}$", description="A currency's code, such as EUR.")
]
Game = Annotated[Mode, Field(description="The game that the table plays.")]
HandName = Annotated[
    str,
    Field(
        pattern=r"^[0-9a-z]{1,8}$",
        description='Live "1" to "3", single "1" to "5"; "2a" and "2b" after a split; "dealer".',
    ),
]
Stakes = Annotated[
    dict[HandName, Whole],
    Field(max_length=16, description="The first stake on each hand, in minor units."),
]
MetaKey = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,32}$")]
Meta = Annotated[
    dict[
        MetaKey,
        Annotated[str, Field(max_length=NAME_CHARS_MAX, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")],
    ],
    Field(
        max_length=META_PAIRS_MAX,
        description="The sender's own references, such as a ticket. They can never be erased.",
    ),
]
SurrenderPrices = dict[
    Literal["12", "13", "14", "15", "16", "17", "18", "19", "20", "21"],
    dict[
        Literal["2", "3", "4", "5", "6", "7", "8", "9", "T", "A"],
        Annotated[int, Field(ge=0, le=PRICE_MAX)],
    ],
]


class Strict(BaseModel):
    """What is sent to the service. An unknown field is refused by name."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Tolerant(BaseModel):
    """What is read from the service. A field that a later release added is ignored."""

    model_config = ConfigDict(strict=True, extra="ignore", frozen=True)
