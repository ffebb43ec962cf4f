"""The commands `demo`, `play` and `local-kafka`."""
