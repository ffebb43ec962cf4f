"""`blackjack up`: the whole casino on one machine, with play money."""
