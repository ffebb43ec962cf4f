"""The checks of `blackjack doctor`. They only read, so they are safe beside a running service."""
