"""An event-sourced blackjack service. Its public surface is the `blackjack` command."""
