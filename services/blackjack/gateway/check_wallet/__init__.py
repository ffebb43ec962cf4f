"""`blackjack check-wallet`, which tries a casino's wallet with the calls of the gateway."""
