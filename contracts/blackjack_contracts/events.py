"""Every event, and the dead letter. Readers ignore what they don't know."""

from typing import Annotated, Literal, get_args

import orjson
from pydantic import Field, ValidationError, WithJsonSchema

from blackjack_contracts.fields import (
    Card,
    Currency,
    Digest,
    Game,
    HandName,
    Json,
    Meta,
    Move,
    Mover,
    Name,
    Option,
    Outcome,
    Player,
    Reason,
    RoundEnd,
    RoundId,
    Stakes,
    StaleReason,
    TableId,
    TableStatus,
    Tolerant,
    WagerKind,
    Whole,
    WindowEnd,
    WindowKind,
    WindowNumber,
)
from blackjack_contracts.rules import Rules
from blackjack_contracts.versions import MAY_GROW, check_version

_NotBefore = Annotated[
    Whole | None,
    Field(description="The earliest time to bet in the round, if the table has `min_round_ms`."),
]
_RulesId = Annotated[Digest, Field(description="SHA-256 of the rules in RFC 8785 form.")]
_BetId = Annotated[Name, Field(description="The id of the place_bet command.")]


class Offer(Tolerant):
    """What a window asks of one hand."""

    options: list[Annotated[Option, MAY_GROW]] = Field(description="The actions that answer it.")
    price: Whole | None = Field(
        default=None, description="What a surrender pays, in basis points of the stake."
    )


class Window(Tolerant):
    """A time for bets or decisions. It is open until window_closed, or its round's end."""

    window: WindowNumber
    kind: Annotated[WindowKind, MAY_GROW] = Field(description="What it asks.")
    deadline: Whole = Field(
        description="The earliest time at which it can expire, in milliseconds since 1970 UTC."
    )
    hands: dict[HandName, Offer] = Field(description="The offer to each hand asked.")


class Wager(Tolerant):
    """Money that one command put on one hand."""

    ref: Name = Field(description="The id of the command that staked the money.")
    kind: Annotated[WagerKind, MAY_GROW] = Field(description="What the money is for.")
    hand: HandName
    stake: Whole = Field(description="The money, in minor units.")


class SettlementLine(Wager):
    """What became of a wager."""

    outcome: Annotated[Outcome, MAY_GROW] = Field(description="How the wager ended.")
    payout: Whole = Field(
        description="What the wager pays, with the stake included. It is 0 for a loss."
    )


class BaseEvent(Tolerant):
    """What every event has."""

    v: Whole = Field(description="The format's version, which is 1.")
    table: TableId
    time: Whole = Field(
        description="The table's time, in milliseconds since 1970 UTC. It never goes back, and "
        "when a window expires it is at least that window's deadline."
    )
    seq: Whole = Field(
        description="The event's number at its table: 1, 2, 3 and so on, without gaps."
    )
    prev: Digest = Field(
        description="The SHA-256 of the table's previous event. It is all zeros on the first."
    )
    cause: Name = Field(description="The id of the command that caused the event.")
    command: Json | None = Field(
        default=None, description="The command itself. Only a command's first event has this."
    )
    queued: Whole | None = Field(
        default=None,
        description="When the Kafka broker received the command. Only a command's first event has "
        "this.",
    )
    defaults: Whole | None = Field(
        default=None,
        description="The edition of the defaults. Only a command's first event has this, and only "
        "if the first edition would have answered differently.",
    )
    end: bool = Field(
        default=False, description="It is true on the last event that a command causes."
    )
    round: Whole | None = Field(
        default=None, description="The open round's number, if a round is open."
    )
    round_id: RoundId | None = Field(
        default=None, description="The open round's id, if a round is open."
    )


class RoundEvent(BaseEvent):
    """An event that can only happen in a round."""

    round: Whole = Field(description="The round's number: 1, 2, 3... for each table.")
    round_id: RoundId


class InertEvent(BaseEvent):
    """An answer that changes nothing, and that anybody can cause without end."""


class TableOpened(BaseEvent):
    """The table is open for bets, under these rules."""

    type: Literal["table_opened"]
    mode: Annotated[Game, MAY_GROW]
    currency: Currency
    rules: Rules = Field(description="The rules in full.")
    rules_id: _RulesId
    previous_rules: Rules | None = Field(
        default=None, description="The rules that it had when it closed, if they were different."
    )


class RulesChanged(RoundEvent):
    """These rules apply from the next round."""

    type: Literal["rules_changed"]
    rules: Rules = Field(description="The rules in full.")
    rules_id: _RulesId


class RoundOpened(RoundEvent):
    """A new round is open for bets. This is always the last event that its command causes."""

    type: Literal["round_opened"]
    round: Whole = Field(description="The new round's number.")
    round_id: RoundId
    commitment: Digest = Field(description="SHA-256 of the seed that round_ended will reveal.")
    key_id: Name = Field(description="Which master key the seed comes from.")
    rules_id: _RulesId
    not_before: _NotBefore = None


class BetPlaced(RoundEvent):
    """The table has accepted a bet."""

    type: Literal["bet_placed"]
    bet: _BetId
    player: Player
    stakes: Stakes
    client_seed: str = Field(description="The bet's client seed. It is empty if the bet had none.")
    currency: Currency | None = Field(
        default=None, description="The bet's currency, if it is not the table's own."
    )


class BetCancelled(RoundEvent):
    """A bet was cancelled before the deal. Give its money back."""

    type: Literal["bet_cancelled"]
    bet: _BetId
    player: Player
    stakes: Stakes


class BetWithdrawn(RoundEvent):
    """The player's command `ref` is not in the round, and never will be. Give its money back."""

    type: Literal["bet_withdrawn"]
    ref: Name = Field(description="The id under which the money was taken.")
    player: Player


class WindowOpened(Window, RoundEvent):
    """The table is waiting for bets or decisions."""

    type: Literal["window_opened"]


class ActionTaken(RoundEvent):
    """A player answered for one hand."""

    type: Literal["action_taken"]
    window: WindowNumber
    player: Player
    hand: HandName
    action: Annotated[Option, MAY_GROW] = Field(description="The answer.")
    ref: Name | None = Field(default=None, description="The command's id, if it cost money.")
    amount: Whole | None = Field(default=None, description="The money that it cost.")


class WindowClosed(RoundEvent):
    """The table has stopped waiting."""

    type: Literal["window_closed"]
    window: WindowNumber
    by: Annotated[WindowEnd, MAY_GROW] = Field(
        description="Whether everybody answered, or the time ran out."
    )


class HandMoved(RoundEvent):
    """A hand hits, stands, doubles or splits."""

    type: Literal["hand_moved"]
    hand: HandName
    move: Annotated[Move, MAY_GROW] = Field(description="The move.")
    by: Annotated[Mover, MAY_GROW] = Field(description="Who or what decided it.")


class CardDealt(RoundEvent):
    """A hand got a card."""

    type: Literal["card_dealt"]
    hand: HandName
    card: Card = Field(description="A rank from A23456789TJQK, and then a suit from CDHS.")
    total: Whole = Field(description="The hand's best total with this card.")
    soft: bool = Field(description="Whether that total counts an ace as 11.")


class PlayerSettled(RoundEvent):
    """This is the result of all of one player's wagers, even in a voided round. Pay it."""

    type: Literal["player_settled"]
    player: Player
    currency: Currency
    staked: Whole = Field(description="The sum of the lines' stakes.")
    payout: Whole = Field(description="The sum of the lines' payouts.")
    lines: list[SettlementLine] = Field(description="One line for each wager.")
    meta: Meta | None = Field(default=None, description="The `meta` of the player's bet.")


class RoundEnded(RoundEvent):
    """The round is over, and its seed is public. Unless the table closes, the next one opens."""

    type: Literal["round_ended"]
    outcome: Annotated[RoundEnd, MAY_GROW] = Field(
        description="Whether the round was played out, or called off."
    )
    reason: str | None = Field(default=None, description="Why it is void.")
    seed: Digest | None = Field(
        default=None,
        description="The seed, in hex. It is absent only if the round is void and its key is lost.",
    )


class TableShown(InertEvent):
    """This is the table's present state, in answer to `show_table`."""

    type: Literal["table_shown"]
    status: Annotated[TableStatus, MAY_GROW] = Field(description="Whether the table takes bets.")
    mode: Annotated[Game, MAY_GROW]
    currency: Currency
    rules: Rules = Field(description="The rules in full.")
    commitment: Digest | None = Field(description="The open round's commitment, or null.")
    cards: dict[HandName, list[Card]] = Field(description="Each hand's cards so far.")
    open_window: Window | None = Field(description="The open window, or null.")
    stakes: Stakes = Field(description="The named player's first stake on each hand.")
    wagers: list[Wager] = Field(description="All the named player's money in the round.")
    answered: list[HandName] = Field(description="Hands the player has answered in the window.")
    closing: bool | None = Field(
        default=None, description="True if the table is halted, and closing when the halt ends."
    )
    next_rules: Rules | None = Field(
        default=None, description="The next round's rules, if they are different."
    )
    not_before: _NotBefore = None
    player_currency: Currency | None = Field(
        default=None,
        description="The currency of the named player's bet, if it is not the table's own.",
    )


class TableClosing(BaseEvent):
    """The table takes no new bets, and closes when its round ends."""

    type: Literal["table_closing"]
    reason: str = Field(description="Why it closes.")


class TableClosed(BaseEvent):
    """The table is closed, until `open_table` or `reopen_table` opens it again."""

    type: Literal["table_closed"]
    reason: str = Field(description="Why it closed.")


class TableHalted(BaseEvent):
    """The table has stopped its timers after a fault or a lost key. It waits for an operator."""

    type: Literal["table_halted"]
    reason: str = Field(description="What went wrong.")


class TableResumed(RoundEvent):
    """A halted table goes on with its round. An open window gets its full length again."""

    type: Literal["table_resumed"]


class CommandRejected(BaseEvent):
    """The table refused the command, and will never accept it. Give its money back."""

    type: Literal["command_rejected"]
    reason: Annotated[Reason, MAY_GROW, WithJsonSchema({"type": "string"})] = Field(
        description="A stable code. Later releases may add more.", examples=list(get_args(Reason))
    )
    detail: str = Field(description="A sentence, which may change.")
    restored: bool | None = Field(
        default=None, description="True if the bet expired because it waited through a restore."
    )


class CommandRepeated(InertEvent):
    """The table has answered this command's id before. Move no money."""

    type: Literal["command_repeated"]
    first: Whole = Field(description="The seq of its first answer.")
    same: bool = Field(description="False if the id came back with other content.")


class CommandStale(InertEvent):
    """The command is for another round or window, or is over a quota. See the wallet's rule."""

    type: Literal["command_stale"]
    reason: Annotated[StaleReason, MAY_GROW] | None = Field(
        default=None, description="Why the command is stale. Records of release 0.1.0 lack this."
    )


class UnknownEvent(BaseEvent):
    """An event of a later release. A wallet may always ignore it."""

    type: str = Field(description="The event's type.")


KnownEvent = (
    TableOpened
    | RulesChanged
    | RoundOpened
    | BetPlaced
    | BetCancelled
    | BetWithdrawn
    | WindowOpened
    | ActionTaken
    | WindowClosed
    | HandMoved
    | CardDealt
    | PlayerSettled
    | RoundEnded
    | TableShown
    | TableClosing
    | TableClosed
    | TableHalted
    | TableResumed
    | CommandRejected
    | CommandRepeated
    | CommandStale
)
Event = KnownEvent | UnknownEvent

EVENT_MODELS: dict[str, type[KnownEvent]] = {
    get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(KnownEvent)
}
INERT_TYPES = frozenset(
    kind for kind, model in EVENT_MODELS.items() if issubclass(model, InertEvent)
)


def parse_event(data: bytes | str) -> Event:
    """Read one event from JSON, or raise ValueError."""
    body = orjson.loads(data)
    return event_from(body if isinstance(body, dict) else {})


def event_from(body: Json) -> Event:
    try:
        return EVENT_MODELS.get(str(body.get("type")), UnknownEvent).model_validate(body)
    except ValidationError:
        check_version(body.get("v"))
        raise


class DeadLetter(Tolerant):
    """A record that reached no table."""

    v: Whole = Field(default=1, description="The format's version, which is 1.")
    reason: str = Field(description="A stable code, such as invalid_command.")
    detail: str = Field(description="A sentence that names the cause.")
    topic: str | None = Field(default=None, description="On Kafka: the record's topic.")
    partition: Whole | None = Field(default=None, description="On Kafka: the record's partition.")
    offset: Whole | None = Field(default=None, description="On Kafka: the record's offset.")
    id: Name | None = Field(default=None, description="The command's id, if readable.")
    table: Name | None = Field(default=None, description="The table's id, if readable.")
    first_bytes: str = Field(description="The record's start; bytes outside UTF-8 read as \\xNN.")
