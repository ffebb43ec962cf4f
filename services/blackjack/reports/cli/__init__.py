"""The commands that report on the record, and what they print."""
