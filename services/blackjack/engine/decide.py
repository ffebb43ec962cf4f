"""The table's answer to a command. The checks are here, in `wagering` and in `control`."""

from blackjack.engine.control import decide_control
from blackjack.engine.croupier import halted, stale, void
from blackjack.engine.idempotency import is_over_quota, recall
from blackjack.engine.inputs import CommandEnvelope, SeedSource, arrival_of
from blackjack.engine.state import TableRound, TableState
from blackjack.engine.wagering import (
    decide_action,
    decide_bet,
    decide_cancel,
    decide_withdraw,
    expiry_of,
)
from blackjack_contracts.commands import (
    Action,
    Betting,
    Expire,
    PlaceBet,
    PlayerCommand,
    ShowTable,
)
from blackjack_contracts.event_data import EventData, TableShownData
from blackjack_contracts.game.croupier import rejected

_COULD_FLOOD = frozenset({"command_rejected", "bet_placed", "bet_withdrawn"})


def decide(table: TableState, envelope: CommandEnvelope, seeds: SeedSource) -> list[EventData]:
    match command := envelope.command:
        case PlayerCommand():
            answer = _decide_player(table, command, envelope)
            if (
                answer["type"] == "bet_placed"
                and isinstance(command, PlaceBet)
                and (expired := expiry_of(table, command, envelope))
            ):
                # A crash may undo this answer or its opposite, so the round's seed is spent.
                return [expired, *void(table, "replaced after a bet expired", seeds)]
            return [answer]
        case Expire():
            return [_decide_expiry(table, command)]
        case ShowTable():
            return [_show(table, command.player)]
    repeat = recall(table, envelope.body)
    return [repeat] if repeat else decide_control(table, command, envelope.defaults, seeds)


def decide_in_fault(table: TableState, envelope: CommandEnvelope) -> EventData:
    """Answer a command that could not be played. An accepted id is never rejected."""
    round_id = envelope.body.get("round_id")
    if round_id and (table.round is None or table.round.id != round_id):
        return stale("round_over")
    return recall(table, envelope.body) or halted()


def _decide_player(
    table: TableState, command: Betting | Action, envelope: CommandEnvelope
) -> EventData:
    round_ = table.round
    if round_ is None or round_.id != command.round_id:
        return stale("round_over")
    if repeat := recall(table, envelope.body):
        return repeat
    event = halted() if table.halted else _decide_in_round(table, round_, command, envelope)
    if event["type"] in _COULD_FLOOD and is_over_quota(table, round_, command.type, command.player):
        return stale("quota")
    return event


def _decide_in_round(
    table: TableState, round_: TableRound, command: Betting | Action, envelope: CommandEnvelope
) -> EventData:
    if round_.withdrawn and (command.player, command.id) in round_.withdrawn:
        return rejected("withdrawn", "The player has withdrawn this command.")
    # By its type's name, since isinstance is slow on a model.
    if command.type == "place_bet":
        return decide_bet(table, round_, command, arrival_of(envelope, table))
    if command.type == "cancel_bet":
        return decide_cancel(round_, command)
    if command.type == "withdraw":
        return decide_withdraw(round_, command)
    return decide_action(round_, command)


def _decide_expiry(table: TableState, command: Expire) -> EventData:
    round_ = table.round
    if round_ is None or round_.id != command.round_id:
        return stale("round_over")
    if table.halted or round_.window is None or round_.window.number != command.window:
        return stale("window_over")
    return {"type": "window_closed", "window": command.window, "by": "expiry"}


def _show(table: TableState, player: str | None) -> TableShownData:
    shown: TableShownData = {
        "type": "table_shown",
        "status": "halted" if table.halted else table.status,
        "mode": table.config.mode,
        "currency": table.config.currency,
        "rules": table.config.rules,
        "commitment": None,
        "cards": {},
        "open_window": None,
        "stakes": {},
        "wagers": [],
        "answered": [],
    }
    if table.halted and table.status == "closing":
        shown["closing"] = True
    if table.next_config:
        shown["next_rules"] = table.next_config.rules
    if (round_ := table.round) is None:
        return shown
    shown["commitment"] = round_.commitment
    if round_.not_before is not None:
        shown["not_before"] = round_.not_before
    for hand in (*round_.hands.values(), round_.dealer):
        if hand.cards:
            shown["cards"][hand.name] = list(hand.cards)
    if window := round_.window:
        shown["open_window"] = {
            "window": window.number,
            "kind": window.kind,
            "deadline": window.deadline,
            "hands": window.hands,
        }
        shown["answered"] = [hand for hand in window.hands if (player, hand) in window.answers]
    if player and (bettor := round_.bettors.get(player)):
        shown["stakes"] = bettor.stakes
        if bettor.currency != table.config.currency:
            shown["player_currency"] = bettor.currency
        shown["wagers"] = [
            {"ref": ref, "kind": kind, "hand": hand, "stake": stake}
            for ref, kind, hand, stake in round_.wagers_of(bettor)
        ]
    return shown
