"""A real single-node Kafka on loopback, for development and tests."""
