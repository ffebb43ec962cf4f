"""One table, with no I/O, clock or randomness. Start reading at `play`."""
