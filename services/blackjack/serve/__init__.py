"""`blackjack serve`: each partition's transactional writer, with health, logs and metrics."""
