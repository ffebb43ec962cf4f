"""The archive: writing it, restoring from it, and trimming Kafka. `record.archive` reads it."""
