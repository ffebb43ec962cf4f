"""Kafka's errors as sentences that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka import errors

from blackjack.errors import CannotRun
from blackjack_contracts.connection import Connection

_FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.ClusterAuthorizationFailedError,
)


def raise_if_forbidden(error: BaseException | None) -> None:
    """No retry cures a missing permission."""
    if isinstance(error, _FORBIDDEN):
        raise CannotRun(f"Kafka denied access ({error}). Check this user's ACLs.") from None


@contextmanager
def explained(connection: Connection) -> Iterator[None]:
    """Turn a failure to use Kafka into CannotRun."""
    try:
        yield
    except (errors.KafkaConnectionError, TimeoutError):
        raise CannotRun(
            f"Can't reach Kafka at {connection.bootstrap}. Check --kafka-bootstrap, "
            "or start a broker with: blackjack local-kafka"
        ) from None
    except errors.KafkaError as error:
        raise_if_forbidden(error)
        raise CannotRun(f"Kafka at {connection.bootstrap} failed: {error}.") from None
