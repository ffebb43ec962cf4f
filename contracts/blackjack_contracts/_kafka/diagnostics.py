"""Why Kafka can't be reached.

aiokafka says "Unable to bootstrap" for a wrong password, a bad certificate and a closed port
alike. So after that error, one connection is tried by hand.
"""

import asyncio
import socket
import ssl
from typing import Literal, NamedTuple

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, collect_hosts
from aiokafka.protocol.metadata import MetadataRequest

from blackjack_contracts.connection import Connection, is_bootstrap

PROBE_SECONDS_MAX = 3.0  # A person is waiting for an error message.


class Diagnosis(NamedTuple):
    kind: Literal["address", "protocol", "certificate", "identity", "login", "mechanism"]
    detail: str  # Whole sentences, without secrets.


async def diagnose(connection: Connection) -> Diagnosis | None:
    """Say why this connection fails, or return None if a broker now accepts it."""
    if not is_bootstrap(connection.bootstrap):
        return Diagnosis("address", f"{connection.bootstrap} is not of the form HOST:PORT.")
    hosts = collect_hosts(connection.bootstrap, randomize=False)
    found = await asyncio.gather(*[probe(connection, host, port) for host, port, _ in hosts])
    diagnoses = [diagnosis for diagnosis in found if diagnosis]
    if len(diagnoses) < len(found):
        return None
    # A broker that answers has more to say than one that is down.
    unreachable = Diagnosis("address", " ".join(each.detail for each in diagnoses))
    return next((each for each in diagnoses if each.kind != "address"), unreachable)


async def probe(connection: Connection, host: str, port: int) -> Diagnosis | None:
    """Say why this connection fails at one broker, if it does."""
    options = connection.options()
    del options["bootstrap_servers"]
    conn = AIOKafkaConnection(host, port, **options)
    try:
        async with asyncio.timeout(PROBE_SECONDS_MAX):
            await conn.connect()
            await conn.send(MetadataRequest([]))
    except (OSError, UnicodeError, errors.KafkaError) as error:
        return _diagnosis(connection, f"{host}:{port}", error)
    finally:
        conn.close()
    return None


def _diagnosis(connection: Connection, address: str, error: BaseException) -> Diagnosis:
    kafka, sasl = f"Kafka at {address}", connection.sasl
    if isinstance(error, errors.SaslAuthenticationFailed) and sasl:
        who = f"{sasl.username!r} ({sasl.mechanism})"
        return Diagnosis("login", f"{kafka} refused the login of {who}: wrong user or password.")
    if isinstance(error, errors.UnsupportedSaslMechanismError) and sasl:
        return Diagnosis("mechanism", f"{kafka} does not offer SASL {sasl.mechanism}.")
    if isinstance(error, errors.IllegalSaslStateError):
        return Diagnosis("protocol", f"{kafka} takes no SASL login on this port.")
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        return Diagnosis("certificate", f"The certificate of {kafka} is not trusted: {cause}.")
    if isinstance(error, ssl.SSLError | ConnectionResetError | errors.KafkaError):
        return _hung_up(connection, kafka, error)
    if isinstance(error, socket.gaierror | UnicodeError):
        return Diagnosis("address", f"Can't reach {kafka}: no such host.")
    if isinstance(error, ConnectionRefusedError):
        return Diagnosis("address", f"Can't reach {kafka}: nothing listens there.")
    return Diagnosis("address", f"Can't reach {kafka}: no answer.")


def _hung_up(connection: Connection, kafka: str, error: BaseException) -> Diagnosis:
    """A broker gives no reason for hanging up, so this names the likely ones."""
    if connection.tls is None:
        wanted = "TLS" if connection.sasl else "TLS or a SASL login"
        return Diagnosis("protocol", f"{kafka} hung up: it may want {wanted}.")
    if not isinstance(error, errors.KafkaError) and "ALERT" not in str(error):
        return Diagnosis("protocol", f"{kafka} hung up on the handshake: it may not speak TLS.")
    wanted = "another client certificate" if connection.tls.cert_file else "a client certificate"
    login = "" if connection.sasl else " or a SASL login"
    return Diagnosis("identity", f"{kafka} hung up: it may want {wanted}{login}.")
