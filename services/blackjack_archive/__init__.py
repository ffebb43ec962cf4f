"""The archive: writing it, restoring from it, and trimming Kafka to match."""
