"""The tables on Kafka: topics, ownership, recovery, the commit, and HTTP."""
