"""`blackjack play`: one person's seat at a table."""
