"""A single Kafka broker in a container, for a machine that has Docker."""

from collections.abc import Iterator
from contextlib import contextmanager

DOCKER_SECONDS_MAX = 3


def docker_answers() -> bool:
    try:
        import docker  # It is installed only with the `docker` extra.

        return bool(docker.from_env(timeout=DOCKER_SECONDS_MAX).ping())
    except Exception:  # Not installed, no engine, or no permission: all mean no.
        return False


@contextmanager
def kafka_container() -> Iterator[str]:
    """Start the broker, and yield its address."""
    from testcontainers.community.kafka import KafkaContainer

    container = (
        KafkaContainer()
        .with_kraft()
        .with_env("KAFKA_HEAP_OPTS", "-Xmx512m")
        .with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
        .with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
        .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", "1000")
    )
    with container:
        yield container.get_bootstrap_server()
