"""Holding a record against the signed log."""
