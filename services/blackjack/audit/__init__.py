"""Verifying a record, with no key: its chains, its replay and its shuffles."""
