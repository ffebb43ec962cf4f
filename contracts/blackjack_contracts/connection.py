"""How to reach Kafka: the same settings for the service, the client and the auditor."""

import functools
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from blackjack_contracts.topics import DEFAULT_PREFIX, Topics

Mechanism = Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"]

_ADDRESS = re.compile(r"(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[\w:.%]+\])(?::([0-9]{1,5}))?")


def is_bootstrap(text: str) -> bool:
    """Whether it is HOST:PORT, or several. An event loop may wrap a port over 65535 to another."""
    addresses = [_ADDRESS.fullmatch(each.strip()) for each in text.split(",")]
    return all(found and 0 < int(found[1] or 9092) < 2**16 for found in addresses)


@dataclass(frozen=True)
class Tls:
    """Encryption, from PEM files. The broker's certificate and name are always checked.

    Without `ca_file` the system's authorities are trusted. `cert_file` makes it mutual TLS, and
    may hold the private key too.
    """

    ca_file: Path | str | None = None
    cert_file: Path | str | None = None
    key_file: Path | str | None = None
    key_password: str | None = field(default=None, repr=False)

    def context(self) -> ssl.SSLContext:
        """Reads the files, once. Raises ValueError, with the file's name, if one is unusable."""
        return _context(self)


@dataclass(frozen=True)
class Sasl:
    """A login."""

    username: str
    password: str = field(repr=False)
    mechanism: Mechanism = "SCRAM-SHA-512"


@dataclass(frozen=True)
class Connection:
    """A cluster, the prefix of the topics on it, and how to be let in."""

    bootstrap: str = "localhost:9092"
    topic_prefix: str = DEFAULT_PREFIX
    tls: Tls | None = None
    sasl: Sasl | None = None

    @property
    def topics(self) -> Topics:
        return Topics(self.topic_prefix)

    def options(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka producer, consumer or admin client."""
        options: dict[str, Any] = {"bootstrap_servers": self.bootstrap}
        if self.tls:
            options |= {"security_protocol": "SSL", "ssl_context": self.tls.context()}
        if self.sasl:
            options |= {
                "security_protocol": "SASL_SSL" if self.tls else "SASL_PLAINTEXT",
                "sasl_mechanism": self.sasl.mechanism,
                "sasl_plain_username": self.sasl.username,
                "sasl_plain_password": self.sasl.password,
            }
        return options


@functools.lru_cache(maxsize=16)  # The service makes clients often, and this takes milliseconds.
def _context(tls: Tls) -> ssl.SSLContext:
    for path in filter(None, (tls.ca_file, tls.cert_file, tls.key_file)):
        try:
            Path(path).open("rb").close()  # OpenSSL's errors don't say which file.
        except OSError as error:
            raise ValueError(f"Can't read the TLS file {path}: {error.strerror}.") from None
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except ssl.SSLError:
        raise ValueError(f"The CA file {tls.ca_file} holds no PEM certificate in UTF-8.") from None
    # Python 3.13 would refuse a certificate with no Authority Key Identifier, such as Strimzi's.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if tls.cert_file:
        _load_identity(context, tls.cert_file, tls.key_file or tls.cert_file, tls.key_password)
    elif tls.key_file:
        raise ValueError(f"The TLS key {tls.key_file} needs its certificate too.")
    return context


def _load_identity(
    context: ssl.SSLContext, cert_file: Path | str, key_file: Path | str, password: str | None
) -> None:
    was_asked = False

    def give_password() -> str:  # Without this, OpenSSL would prompt on the terminal.
        nonlocal was_asked
        was_asked = True
        return password or ""

    try:
        context.load_cert_chain(cert_file, key_file, give_password)
    except ssl.SSLError as error:
        if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            cause = f"The TLS key {key_file} does not belong to the certificate {cert_file}."
        elif was_asked:
            cause = f"The TLS key {key_file} is encrypted, and its password is missing or wrong."
        else:
            cause = f"Expected a PEM certificate in {cert_file}, and its PEM key in {key_file}."
        raise ValueError(cause) from None
