"""The audit's commands, and what they print."""
