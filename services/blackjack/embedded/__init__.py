"""The same tables without Kafka."""
