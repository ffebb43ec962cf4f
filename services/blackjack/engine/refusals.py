"""A refusal is an event, and always its command's first."""

from blackjack.engine.event_data import CommandRejectedData, CommandStaleData
from blackjack_contracts.fields import Reason


def rejected(reason: Reason, detail: str) -> CommandRejectedData:
    return {"type": "command_rejected", "reason": reason, "detail": detail}


def stale() -> CommandStaleData:
    return {"type": "command_stale"}
