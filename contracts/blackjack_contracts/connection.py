"""How to reach Kafka: the same settings for the service, the client and the auditor."""

from dataclasses import dataclass
from typing import Any

from blackjack_contracts.topics import DEFAULT_PREFIX, Topics


@dataclass(frozen=True)
class Connection:
    """A cluster, and the prefix of the topics on it."""

    bootstrap: str = "localhost:9092"
    topic_prefix: str = DEFAULT_PREFIX

    @property
    def topics(self) -> Topics:
        return Topics(self.topic_prefix)

    def options(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka producer, consumer or admin client."""
        return {"bootstrap_servers": self.bootstrap}
