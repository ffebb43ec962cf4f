"""Tables in the caller's own process, with no Kafka. See docs/client-reference.md."""
