"""Tables, timers, snapshots and keys for any transport; and the same tables without Kafka."""
