"""For work on the project: a local Kafka, and the generators."""
