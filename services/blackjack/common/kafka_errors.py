"""The errors of Kafka and of the client, as sentences that say what to do."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aiokafka import errors
from aiokafka.errors import KafkaConnectionError

from blackjack.common.errors import CannotRun
from blackjack.common.wording import printable
from blackjack_contracts._kafka.diagnostics import diagnose
from blackjack_contracts.client import ClientError
from blackjack_contracts.connection import Connection
from blackjack_contracts.money import Gap

CURES = {
    "address": "Check --kafka-bootstrap, or start a broker with: blackjack local-kafka",
    "protocol": "Check the port, and that --tls and --sasl-username match the broker's listener.",
    "certificate": (
        "Give the certificate of the broker's CA with --tls-ca-file, and connect by a host "
        "name that the broker's certificate lists."
    ),
    "identity": "Check --tls-cert-file and --sasl-username.",
    "login": "Check --sasl-username, --sasl-password-file and --sasl-mechanism.",
    "mechanism": "Choose another --sasl-mechanism.",
}

_FORBIDDEN: dict[type[BaseException], str] = {
    errors.TopicAuthorizationFailedError: "a topic",
    errors.GroupAuthorizationFailedError: "a consumer group",
    errors.TransactionalIdAuthorizationFailed: "a transactional id",
    errors.ClusterAuthorizationFailedError: "the cluster",
}


def raise_if_forbidden(error: BaseException | None) -> None:
    """Raise CannotRun for a missing permission, which no retry would cure."""
    if error is not None and (what := _FORBIDDEN.get(type(error))):
        which = f" ({error.args[0]})" if error.args else ""
        raise CannotRun(
            f"Kafka denied access to {what}{which}. Check this user's ACLs: "
            "blackjack doctor --role ROLE lists what is missing."
        ) from None


@contextmanager
def explained(connection: Connection) -> Iterator[None]:
    """Turn a failure to use Kafka into CannotRun."""
    try:
        yield
    except (errors.KafkaConnectionError, errors.NodeNotReadyError, TimeoutError):
        with ThreadPoolExecutor(1) as thread:  # This thread may or may not be running a loop.
            sentence = thread.submit(asyncio.run, why_unreachable(connection)).result()
        raise CannotRun(sentence) from None
    except errors.KafkaError as error:
        raise_if_forbidden(error)
        raise CannotRun(f"Kafka at {connection.bootstrap} failed: {error}.") from None


async def why_unreachable(connection: Connection) -> str:
    if diagnosis := await diagnose(connection):
        return f"{diagnosis.detail} {CURES[diagnosis.kind]}"
    return (
        f"Kafka at {connection.bootstrap} accepted the connection, but did not answer in "
        "time. A broker may be down, or may advertise an address that can't be reached "
        "from here. To find out, run blackjack doctor."
    )


@contextmanager
def client_errors_explained() -> Iterator[None]:
    try:
        yield
    except (ClientError, Gap) as error:
        if isinstance(error.__cause__, KafkaConnectionError):
            raise error.__cause__ from None  # `run_on_kafka` finds out why, and names the flag.
        raise CannotRun(printable(str(error))) from None
