"""Checking a record against the signed log."""
