"""An operator's work on Kafka: topics, tables, dead letters and the doctor."""
