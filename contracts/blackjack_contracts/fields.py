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
    "bets",  # Live only: it takes bets. The deal follows even if every bet was cancelled.
    "insurance",  # It asks for `insure` or `decline`.
    "double",  # Live only: it asks for `double` or `decline`.
    "split",  # Live only: it asks for `split` or `decline`.
    "surrender",  # Live only: it asks for `surrender` or `decline`.
    "turn",  # Single only: it asks for `hit` or `stand`, or `double` or `split` where allowed.
]
Reason = Literal[
    "wrong_currency",  # The table does not play in that currency.
    "wrong_hands",  # The bet names a hand that the table lacks, or has too few hands for the game.
    "stake_out_of_range",  # A stake is outside `min_stake` to `max_stake`.
    "already_bet",  # The player already has a bet in this round.
    "bets_closed",  # The cards have already been dealt.
    "table_full",  # The round already has bets from `max_players` players.
    "unknown_bet",  # The player has no such bet to cancel, or the id to withdraw is another's.
    "window_closed",  # That window is not open.
    "not_asked",  # The window does not ask that hand, or the player has no stake on it.
    "already_answered",  # The player has already answered for that hand.
    "not_allowed",  # The action is not offered, or the table can't have that mode or those rules.
    "wrong_amount",  # `amount` is not what the action costs.
    "table_open",  # The table can't be opened, because it is already open or is closing.
    "table_closed",  # A closing or closed table takes no bet, `close_table` or `set_rules`.
    "table_halted",  # The table is halted, and waits for an operator.
    "wrong_player",  # The table's rule `player` reserves it for another player.
    "round_limit",  # The round's first stakes would add up to more than `max_round_stake`.
    "expired",  # The bet's `valid_until` had passed, or the bet waited while its table recovered.
    "withdrawn",  # The command was withdrawn before it reached the table.
    "too_soon",  # The broker received the bet before its round's `not_before`.
    "in_play",  # A `withdraw` came after the deal. The round will end by itself.
]
StaleReason = Literal[
    "round_over",  # The command's round is not the open one.
    "window_over",  # An `expire` names a window that is not running.
    "quota",  # The round has refused too many commands from this player, or from non-bettors.
]
DeadLetterReason = Literal[
    "empty",  # The record has no value.
    "too_large",  # The value is over the size limit.
    "not_json",  # The value is not JSON in UTF-8.
    "invalid_command",  # A type or field is missing, unknown or out of range. The detail names it.
    "wrong_topic",  # The command belongs on another topic.
    "foreign_expiry",  # An `expire` did not come from the game server.
    "unknown_table",  # No table of that id was ever opened.
    "undecodable",  # The Kafka client could not read the record.
    "engine_fault",  # A fault kept a new table from opening.
]

Name = Annotated[str, Field(min_length=1, max_length=NAME_CHARS_MAX)]
Remark = Annotated[str, Field(max_length=REASON_CHARS_MAX)]
Whole = Annotated[int, Field(ge=0, le=INTEGER_MAX)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Card = Annotated[str, Field(pattern=r"^[A2-9TJQK][CDHS]$")]

TableId = Annotated[Name, Field(description="The table's id, which is also the Kafka key.")]
RoundId = Annotated[Name, Field(description="The id that round_opened gave the round.")]
Player = Annotated[
    Name, Field(description="The player's id. Use a pseudonym: events can't be erased.")
]
WindowNumber = Annotated[Whole, Field(description="The window's number in its round, from 1.")]
Currency = Annotated[
    str, Field(pattern=r"^[A-Z][A-Z0-9]{2,7}$", description="A currency's code, such as EUR.")
]
Game = Annotated[Mode, Field(description="The game that the table plays.")]
HandName = Annotated[
    str,
    Field(
        pattern=r"^[0-9a-z]{1,8}$",
        description='The hand: "1" to "3" at a live table, "1" to "5" at a single table, or '
        '"dealer". A split turns "2" into "2a" and "2b".',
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
