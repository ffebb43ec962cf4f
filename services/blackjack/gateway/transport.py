"""The gateway's transport to Kafka. It opens only if this user may send every command."""

from collections.abc import Mapping

from aiokafka.errors import KafkaError

from blackjack.common.kafka_access import look_at_topics
from blackjack.gateway.games import Game, PersonalGame
from blackjack_contracts.client import ClientError
from blackjack_contracts.client.kafka import KafkaTransport
from blackjack_contracts.client.transport import Position
from blackjack_contracts.connection import Connection


class CheckedTransport(KafkaTransport):
    """Kafka refuses a command only when it is sent, and by then the player has been debited."""

    def __init__(self, connection: Connection, games: Mapping[str, Game]) -> None:
        super().__init__(connection, reads_events=False)
        topics = connection.topics
        opens_tables = any(isinstance(game, PersonalGame) for game in games.values())
        self._written = [topics.bets, topics.actions, *([topics.control] if opens_tables else [])]

    async def open(self, start: Position | None, reads_all: bool) -> Position:
        position = await super().open(start, reads_all)
        try:
            seen = await look_at_topics(self._cluster)
        except (KafkaError, TimeoutError) as error:
            raise ClientError(f"Kafka failed: {type(error).__name__}") from error
        if closed := [
            topic
            for topic in self._written
            if not (seen[topic].exists and "Write" in seen[topic].allowed)
        ]:
            raise ClientError(
                f"This user can't write to {', '.join(closed)}, so no bet is taken. "
                "Run: blackjack doctor --role play-gateway"
            )
        return position
