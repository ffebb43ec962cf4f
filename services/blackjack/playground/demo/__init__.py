"""`blackjack demo`: bots play both games, and the record is audited."""
