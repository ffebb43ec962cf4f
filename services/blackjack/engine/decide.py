"""The table's answer to a command. Every check is here, or in `wagering` for players' commands."""

from typing import assert_never

from blackjack.engine.config import config_of, full_rules
from blackjack.engine.event_data import EventData, TableShownData
from blackjack.engine.idempotency import is_over_quota, recall
from blackjack.engine.inputs import CommandEnvelope, SeedSource
from blackjack.engine.refusals import rejected, stale
from blackjack.engine.settlement import void
from blackjack.engine.state import TableState
from blackjack.engine.wagering import decide_action, decide_bet, decide_cancel
from blackjack_contracts.commands import (
    Action,
    CancelBet,
    CloseTable,
    Expire,
    OpenTable,
    PlaceBet,
    PlayerCommand,
    ShowTable,
    VoidRound,
)


def decide(table: TableState, envelope: CommandEnvelope, seeds: SeedSource) -> list[EventData]:
    match command := envelope.command:
        case PlayerCommand():
            return [_decide_player(table, command, envelope)]
        case Expire():
            return [_decide_expiry(table, command)]
        case ShowTable():
            return [_show(table, command.player)]
        case OpenTable():
            return [recall(table, envelope.body) or _decide_open(table, command)]
        case CloseTable():
            return [recall(table, envelope.body) or _decide_close(table, command)]
        case VoidRound():
            if repeat := recall(table, envelope.body):
                return [repeat]
            if table.round is None or table.round.id != command.round_id:
                return [stale()]
            return void(table, command.reason or "voided by an operator", seeds)
        case _:
            assert_never(command)


def decide_in_fault(table: TableState, envelope: CommandEnvelope) -> EventData:
    """The answer to a command that could not be played. An accepted id is never rejected."""
    round_id = envelope.body.get("round_id")
    if round_id and (table.round is None or table.round.id != round_id):
        return stale()
    return recall(table, envelope.body) or _halted()


def _halted() -> EventData:
    return rejected("table_halted", "The table is halted, and waits for an operator.")


def _decide_player(
    table: TableState, command: PlaceBet | CancelBet | Action, envelope: CommandEnvelope
) -> EventData:
    round_ = table.round
    if round_ is None or round_.id != command.round_id:
        return stale()
    if repeat := recall(table, envelope.body):
        return repeat
    if table.halted:
        event = _halted()
    elif isinstance(command, PlaceBet):
        event = decide_bet(table, round_, command)
    elif isinstance(command, CancelBet):
        event = decide_cancel(round_, command)
    else:
        event = decide_action(round_, command)
    could_flood = event["type"] in ("command_rejected", "bet_placed")
    if could_flood and is_over_quota(table, round_, command.type, command.player):
        return stale()
    return event


def _decide_expiry(table: TableState, command: Expire) -> EventData:
    round_ = table.round
    if table.halted or round_ is None or round_.id != command.round_id:
        return stale()
    if round_.window is None or round_.window.number != command.window:
        return stale()
    return {"type": "window_closed", "window": command.window, "by": "expiry"}


def _decide_open(table: TableState, command: OpenTable) -> EventData:
    kept = table.config
    asked = config_of(command.mode, command.currency, full_rules(command.mode, command.rules))
    if table.status != "closed" and not table.halted:
        return rejected("table_open", f"The table is {table.status}: it must close first.")
    if asked.mode != kept.mode:
        return rejected("not_allowed", f"The table's mode is {kept.mode}, and can't change.")
    if asked.currency != kept.currency:
        return rejected("wrong_currency", f"The table plays in {kept.currency}, and can't change.")
    if table.round is not None:
        if command.rules is not None and asked.rules != kept.rules:
            return rejected("not_allowed", "A halted round resumes under its own rules.")
        return {"type": "table_resumed"}
    return {
        "type": "table_opened",
        "mode": asked.mode,
        "currency": asked.currency,
        "rules": asked.rules,
        "rules_id": asked.rules_id,
    }


def _decide_close(table: TableState, command: CloseTable) -> EventData:
    if table.status != "open":
        return rejected("table_closed", f"The table is already {table.status}.")
    return {"type": "table_closing", "reason": command.reason or "closed by an operator"}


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
    if (round_ := table.round) is None:
        return shown
    shown["commitment"] = round_.commitment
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
        shown["wagers"] = [
            {"ref": ref, "kind": kind, "hand": hand, "stake": stake}
            for ref, kind, hand, stake in round_.wagers_of(bettor)
        ]
    return shown
