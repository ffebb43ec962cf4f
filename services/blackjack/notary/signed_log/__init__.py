"""The signed log: its entries, its tiles, and receipts. See docs/signed-log.md."""
