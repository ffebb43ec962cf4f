"""The `blackjack` command: arguments, and output for people."""
