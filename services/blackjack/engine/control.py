"""Whether an operator's command is allowed."""

from typing import assert_never

from blackjack.engine.config import TableConfig, changed_rules, config_of, full_rules
from blackjack.engine.croupier import halted, stale, void
from blackjack.engine.inputs import SeedSource
from blackjack.engine.state import TableState
from blackjack_contracts.commands import CloseTable, OpenTable, ReopenTable, SetRules, VoidRound
from blackjack_contracts.event_data import EventData, TableOpenedData
from blackjack_contracts.game.croupier import rejected
from blackjack_contracts.game.round import BrokenInvariant
from blackjack_contracts.rules import conflict_among, misfit_for

Control = OpenTable | ReopenTable | SetRules | CloseTable | VoidRound


def decide_control(table: TableState, command: Control, seeds: SeedSource) -> list[EventData]:
    match command:
        case OpenTable():
            return [_decide_open(table, command)]
        case ReopenTable():
            return [_decide_reopen(table)]
        case SetRules():
            answer = _decide_rules(table, command)
            if answer["type"] == "rules_changed" and table.open_round().is_empty:
                return [answer, *void(table, "replaced for new rules", seeds)]
            return [answer]
        case CloseTable():
            return [_decide_close(table, command)]
        case VoidRound():
            if table.round is None or table.round.id != command.round_id:
                return [stale("round_over")]
            return void(table, command.reason or "voided by an operator", seeds)
        case _:
            assert_never(command)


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
    opened = _opened(asked)
    if asked.rules != kept.rules:
        opened["previous_rules"] = kept.rules
    return opened


def _decide_reopen(table: TableState) -> EventData:
    if not table.seq:
        raise BrokenInvariant("the table was never opened")
    if table.status == "closed":
        return _opened(table.config)
    return halted() if table.halted else rejected("table_open", f"The table is {table.status}.")


def _opened(config: TableConfig) -> TableOpenedData:
    return {
        "type": "table_opened",
        "mode": config.mode,
        "currency": config.currency,
        "rules": config.rules,
        "rules_id": config.rules_id,
    }


def _decide_rules(table: TableState, command: SetRules) -> EventData:
    if table.halted:
        return halted()
    if table.status != "open":
        return rejected("table_closed", f"The table is {table.status}.")
    kept = table.next_config or table.config
    rules = changed_rules(kept.mode, kept.rules, command.rules)
    if why_not := misfit_for(kept.mode, kept.currency, command.rules) or conflict_among(rules):
        return rejected("not_allowed", f"The table can't have these rules: {why_not}.")
    changed = config_of(kept.mode, kept.currency, rules)
    return {"type": "rules_changed", "rules": changed.rules, "rules_id": changed.rules_id}


def _decide_close(table: TableState, command: CloseTable) -> EventData:
    if table.status != "open":
        return rejected("table_closed", f"The table is already {table.status}.")
    return {"type": "table_closing", "reason": command.reason or "closed by an operator"}
