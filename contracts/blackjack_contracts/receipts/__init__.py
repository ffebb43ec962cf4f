"""Checking a player's receipt, with nothing but the log's key. See docs/signed-log.md.

The names in `__all__` are public, and keep working in every later release.
"""

from blackjack_contracts.receipts.check import CheckedReceipt, check_receipt
from blackjack_contracts.receipts.text import NotProven, Unreadable

__all__ = ["CheckedReceipt", "NotProven", "Unreadable", "check_receipt"]
