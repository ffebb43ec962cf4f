"""Field types that commands and events share."""

from typing import Annotated, Literal

from pydantic import Field

from blackjack_contracts.limits import INTEGER_MAX, NAME_CHARS_MAX, PRICE_MAX, REASON_CHARS_MAX

Mode = Literal["live", "single"]
Move = Literal["hit", "stand", "double", "split"]
Mover = Literal["player", "chart", "expiry", "rule"]
Option = Literal["hit", "stand", "double", "split", "insure", "surrender", "decline"]
WindowKind = Literal["bets", "insurance", "double", "split", "surrender", "turn"]
WagerKind = Literal["bet", "double", "split", "insurance"]
Outcome = Literal["blackjack", "win", "push", "lose", "surrender", "void"]
TableStatus = Literal["open", "closing", "closed", "halted"]
Reason = Literal[
    "wrong_currency",
    "wrong_hands",
    "stake_out_of_range",
    "already_bet",
    "bets_closed",
    "table_full",
    "unknown_bet",
    "window_closed",
    "not_asked",
    "already_answered",
    "not_allowed",
    "wrong_amount",
    "table_open",
    "table_closed",
    "table_halted",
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
    str, Field(pattern=r"^[A-Z][A-Z0-9]{2,7}$", description="The table's currency, such as EUR.")
]
Game = Annotated[Mode, Field(description="The game that the table plays.")]
HandName = Annotated[
    str,
    Field(
        pattern=r"^[0-9a-z]{1,8}$",
        description='A hand: "1" to "5", "2a" and "2b" after a split, or "dealer".',
    ),
]
Stakes = Annotated[
    dict[HandName, Whole],
    Field(max_length=16, description="The first stake on each hand, in minor units."),
]
SurrenderPrices = dict[
    Literal["12", "13", "14", "15", "16", "17", "18", "19", "20", "21"],
    dict[
        Literal["2", "3", "4", "5", "6", "7", "8", "9", "T", "A"],
        Annotated[int, Field(ge=0, le=PRICE_MAX)],
    ],
]
