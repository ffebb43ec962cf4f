"""A refusal is an event, and always its command's first."""

from blackjack.engine.event_data import CommandRejectedData, CommandStaleData
from blackjack_contracts.fields import Reason, StaleReason


def rejected(reason: Reason, detail: str) -> CommandRejectedData:
    return {"type": "command_rejected", "reason": reason, "detail": detail}


def stale(reason: StaleReason) -> CommandStaleData:
    return {"type": "command_stale", "reason": reason}


def halted() -> CommandRejectedData:
    return rejected("table_halted", "The table is halted, and waits for an operator.")
