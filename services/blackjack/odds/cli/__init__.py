"""The commands `odds` and `simulate`, and what they print."""
