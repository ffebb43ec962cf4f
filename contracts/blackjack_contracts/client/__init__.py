"""An async client for gateways, screens and operators. See docs/integrating.md.

The names in `__all__` are public, and keep working in every later release.
"""

from blackjack_contracts.client.answers import (
    Accepted,
    Answer,
    ClientError,
    DeadLettered,
    NotAccepted,
    NotSent,
    Rejected,
    Repeated,
    Stale,
    TimedOut,
)
from blackjack_contracts.client.client import Client
from blackjack_contracts.client.table import Seat, Table, TakeMoney
from blackjack_contracts.client.transport import Position
from blackjack_contracts.client.view import Decision, HandView, RoundView, TableView

__all__ = [
    "Accepted",
    "Answer",
    "Client",
    "ClientError",
    "DeadLettered",
    "Decision",
    "HandView",
    "NotAccepted",
    "NotSent",
    "Position",
    "Rejected",
    "Repeated",
    "RoundView",
    "Seat",
    "Stale",
    "Table",
    "TableView",
    "TakeMoney",
    "TimedOut",
]
