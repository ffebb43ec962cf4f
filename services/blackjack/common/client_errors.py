"""The client's failures, as sentences for people."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import KafkaConnectionError

from blackjack.common.errors import CannotRun
from blackjack.common.printable import printable
from blackjack_contracts.client import ClientError
from blackjack_contracts.money import Gap


@contextmanager
def client_errors_explained() -> Iterator[None]:
    try:
        yield
    except (ClientError, Gap) as error:
        if isinstance(error.__cause__, KafkaConnectionError):
            raise error.__cause__ from None  # `run_on_kafka` finds out why, and names the flag.
        raise CannotRun(printable(str(error))) from None
