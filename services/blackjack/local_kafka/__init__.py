"""A real Kafka on loopback, of one node or several, for development and tests."""
