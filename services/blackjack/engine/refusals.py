"""A refusal is an event, and always its command's first."""

from blackjack_contracts.event_data import CommandRejectedData, CommandStaleData
from blackjack_contracts.fields import StaleReason
from blackjack_contracts.game.croupier import rejected


def stale(reason: StaleReason) -> CommandStaleData:
    return {"type": "command_stale", "reason": reason}


def halted() -> CommandRejectedData:
    return rejected("table_halted", "The table is halted, and waits for an operator.")
