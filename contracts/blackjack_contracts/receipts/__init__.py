"""Checking a player's receipt, with nothing but public keys. See docs/signed-log.md.

The names in `__all__` are public, and keep working in every later release.
"""

from blackjack_contracts.receipts.check import CheckedReceipt, check_receipt
from blackjack_contracts.receipts.cosignatures import Cosignature, NotCosigned
from blackjack_contracts.receipts.text import NotProven, Unreadable

__all__ = [
    "CheckedReceipt",
    "Cosignature",
    "NotCosigned",
    "NotProven",
    "Unreadable",
    "check_receipt",
]
