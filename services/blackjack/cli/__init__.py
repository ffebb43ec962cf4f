"""The `blackjack` command. Each module parses flags, calls, and exits."""
