"""Ways to try the service: the demo, play in a terminal, and a local Kafka."""
