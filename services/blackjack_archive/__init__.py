"""The follower that writes the archive. Restore and trim are in blackjack.admin."""
