"""Whether an operator's command is allowed."""

from typing import assert_never, cast

from blackjack.engine.config import TableConfig, changed_rules, config_of, full_rules
from blackjack.engine.croupier import halted, stale, void
from blackjack.engine.inputs import CommandEnvelope, SeedSource
from blackjack.engine.state import TableState
from blackjack_contracts.commands import CloseTable, OpenTable, ReopenTable, SetRules, VoidRound
from blackjack_contracts.event_data import EventData, TableOpenedData
from blackjack_contracts.game.croupier import rejected
from blackjack_contracts.game.round import BrokenInvariant
from blackjack_contracts.rules import conflict_among, conflict_with_defaults, misfit_for

Control = OpenTable | ReopenTable | SetRules | CloseTable | VoidRound


def decide_control(
    table: TableState, command: Control, defaults: int, seeds: SeedSource
) -> list[EventData]:
    match command:
        case OpenTable():
            return [_decide_open(table, command, defaults)]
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


def with_edition(answer: EventData, envelope: CommandEnvelope) -> EventData:
    """Name the edition on any answer to an `open_table` that the first edition called invalid.

    An auditor of that edition then says to upgrade, where it would call the command forged.
    """
    command = envelope.command
    if isinstance(command, OpenTable) and conflict_with_defaults(command.mode, command.rules):
        return cast("EventData", {**answer, "defaults": envelope.defaults})
    return answer


def _decide_open(table: TableState, command: OpenTable, defaults: int) -> EventData:
    """The answer names its edition of the defaults, if a replay under the first would differ."""
    answer = _answer_to_open(table, command, defaults)
    if answer != _answer_to_open(table, command, 1):
        return cast("EventData", {**answer, "defaults": defaults})
    return answer


def _answer_to_open(table: TableState, command: OpenTable, defaults: int) -> EventData:
    kept = table.config
    if table.status != "closed" and not table.halted:
        return rejected("table_open", f"The table is {table.status}: it must close first.")
    if command.mode != kept.mode:
        return rejected("not_allowed", f"The table's mode is {kept.mode}, and can't change.")
    if command.currency != kept.currency:
        return rejected("wrong_currency", f"The table plays in {kept.currency}, and can't change.")
    if table.seq and defaults > 1:
        rules = changed_rules(kept.mode, kept.rules, command.rules)
    else:  # Under the first edition, even a table that was opened before took the defaults.
        rules = full_rules(kept.mode, command.rules, defaults)
    if table.round is not None:
        if command.rules is not None and rules != kept.rules:
            return rejected("not_allowed", "A halted round resumes under its own rules.")
        return {"type": "table_resumed"}
    if conflict := conflict_among(rules):
        return _rules_refused(conflict)
    opened = _opened(config_of(kept.mode, kept.currency, rules))
    if table.seq and rules != kept.rules:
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
    left = {name: value for name, value in kept.rules.items() if name not in (command.unset or ())}
    rules = changed_rules(kept.mode, left, command.rules)
    misfit = command.rules and misfit_for(kept.mode, kept.currency, command.rules)
    if why_not := misfit or conflict_among(rules):
        return _rules_refused(why_not)
    changed = config_of(kept.mode, kept.currency, rules)
    return {"type": "rules_changed", "rules": changed.rules, "rules_id": changed.rules_id}


def _rules_refused(why: str) -> EventData:
    return rejected("not_allowed", f"The table can't have these rules: {why}.")


def _decide_close(table: TableState, command: CloseTable) -> EventData:
    if table.status != "open":
        return rejected("table_closed", f"The table is already {table.status}.")
    return {"type": "table_closing", "reason": command.reason or "closed by an operator"}
