"""How each event changes a table. It checks nothing: an event has already happened."""

from blackjack.engine.config import config_of
from blackjack.engine.state import TableRound, TableState
from blackjack_contracts.event_data import EventData
from blackjack_contracts.game.round import ROUND_CHANGES

# A snapshot keeps an open round's events of these types. It stores the table's fields directly.
REBUILD_A_ROUND = frozenset({"round_opened", "bet_withdrawn", *ROUND_CHANGES})


def evolve(table: TableState, event: EventData) -> None:
    if change := ROUND_CHANGES.get(event["type"]):
        round_ = table.open_round()
        if event["type"] == "window_closed" and event["by"] == "expiry":
            table.time = max(table.time, round_.open_window().deadline)
        change(round_, event)
    else:
        _change_the_table(table, event)


def _change_the_table(table: TableState, event: EventData) -> None:
    config = table.config
    match event["type"]:
        case "round_opened":
            table.rounds_opened, table.ended_round = event["round"], None
            table.round = TableRound(
                config.mode,
                config.currency,
                config.rules,
                number=event["round"],
                id=event["round_id"],
                commitment=event["commitment"],
                key_id=event["key_id"],
                not_before=event.get("not_before"),
            )
        case "round_ended":
            table.ended_round, table.round, table.halted = table.round, None, False
            table.config, table.next_config = table.next_config or config, None
        case "bet_withdrawn":
            table.open_round().withdrawn.add((event["player"], event["ref"]))
        case "table_opened":
            table.config = config_of(event["mode"], event["currency"], event["rules"])
            table.status, table.closing_reason, table.halted = "open", "", False
        case "rules_changed":
            table.next_config = config_of(config.mode, config.currency, event["rules"])
        case "table_closing":
            table.status, table.closing_reason = "closing", event["reason"]
        case "table_closed":
            table.status, table.ended_round = "closed", None
        case "table_halted":
            table.halted = True
        case "table_resumed":
            table.halted = False
