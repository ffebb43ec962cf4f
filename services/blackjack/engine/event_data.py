"""What the engine decides: each event's own fields, before the chain stamps them.

These are the contract's events as plain dictionaries, which cost a tenth of a model to make and
are what the record is read back as. A test holds them to the models.
"""

from typing import Any, Literal, NotRequired, TypedDict

from blackjack_contracts.fields import (
    Mode,
    Move,
    Mover,
    Option,
    Outcome,
    Reason,
    TableStatus,
    WagerKind,
    WindowKind,
)


class Offer(TypedDict):
    options: list[Option]
    price: NotRequired[int]


class Line(TypedDict):
    ref: str
    kind: WagerKind
    hand: str
    stake: int
    outcome: Outcome
    payout: int


class TableOpened(TypedDict):
    type: Literal["table_opened"]
    mode: Mode
    currency: str
    rules: dict[str, Any]
    rules_id: str


class RoundOpened(TypedDict):
    type: Literal["round_opened"]
    round: int
    round_id: str
    commitment: str
    key_id: str
    rules_id: str


class BetPlaced(TypedDict):
    type: Literal["bet_placed"]
    bet: str
    player: str
    stakes: dict[str, int]
    client_seed: str


class BetCancelled(TypedDict):
    type: Literal["bet_cancelled"]
    bet: str
    player: str
    stakes: dict[str, int]


class WindowOpened(TypedDict):
    type: Literal["window_opened"]
    window: int
    kind: WindowKind
    deadline: int
    hands: dict[str, Offer]


class ActionTaken(TypedDict):
    type: Literal["action_taken"]
    window: int
    player: str
    hand: str
    action: Option
    ref: NotRequired[str]
    amount: NotRequired[int]


class WindowClosed(TypedDict):
    type: Literal["window_closed"]
    window: int
    by: Literal["answers", "expiry"]


class HandMoved(TypedDict):
    type: Literal["hand_moved"]
    hand: str
    move: Move
    by: Mover


class CardDealt(TypedDict):
    type: Literal["card_dealt"]
    hand: str
    card: str
    total: int
    soft: bool


class PlayerSettled(TypedDict):
    type: Literal["player_settled"]
    player: str
    currency: str
    staked: int
    payout: int
    lines: list[Line]


class RoundEnded(TypedDict):
    type: Literal["round_ended"]
    outcome: Literal["settled", "void"]
    reason: NotRequired[str]
    seed: NotRequired[str]


class TableShown(TypedDict):
    type: Literal["table_shown"]
    status: TableStatus
    mode: Mode
    currency: str
    rules: dict[str, Any]
    commitment: str | None
    cards: dict[str, list[str]]
    open_window: dict[str, Any] | None
    stakes: dict[str, int]
    wagers: list[dict[str, Any]]
    answered: list[str]


class TableStopped(TypedDict):
    type: Literal["table_closing", "table_closed", "table_halted"]
    reason: str


class TableResumed(TypedDict):
    type: Literal["table_resumed"]


class CommandRejected(TypedDict):
    type: Literal["command_rejected"]
    reason: Reason
    detail: str


class CommandRepeated(TypedDict):
    type: Literal["command_repeated"]
    first: int
    same: bool


class CommandStale(TypedDict):
    type: Literal["command_stale"]


EventData = (
    TableOpened
    | RoundOpened
    | BetPlaced
    | BetCancelled
    | WindowOpened
    | ActionTaken
    | WindowClosed
    | HandMoved
    | CardDealt
    | PlayerSettled
    | RoundEnded
    | TableShown
    | TableStopped
    | TableResumed
    | CommandRejected
    | CommandRepeated
    | CommandStale
)

Json = dict[str, Any]  # A command or a stamped event, as JSON reads it.


def rejected(reason: Reason, detail: str) -> CommandRejected:
    return {"type": "command_rejected", "reason": reason, "detail": detail}


def stale() -> CommandStale:
    return {"type": "command_stale"}
