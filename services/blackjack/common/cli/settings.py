"""Settings that commands share. A flag outranks a BLACKJACK_* variable, which outranks .env."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.options import Callback, Decorator, together
from blackjack.common.errors import CannotRun
from blackjack.common.settings import PREFIX, read_password

if TYPE_CHECKING:
    from blackjack_contracts.connection import Connection, Sasl, Tls


def setting(flag: str, **more: Any) -> Decorator:
    """An option that can also be set as BLACKJACK_<FLAG>."""
    variable = PREFIX + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **more)


def file_setting(flag: str, help: str, *, required: bool = False) -> Decorator:
    path = click.Path(path_type=Path, readable=False)
    return setting(flag, type=path, metavar="FILE", help=help, required=required)


key_file_option = file_setting(
    "--key-file", "The file of master keys, which 'blackjack keys new' makes."
)
archive_option = setting(
    "--archive",
    metavar="ARCHIVE",
    help="The archive that holds any events that were trimmed from Kafka: a folder or a URL.",
)
log_options = together(  # For a LoggedCommand, which takes them.
    setting(
        "--log-level",
        type=click.Choice(["info", "warning", "error"], case_sensitive=False),
        default="info",
        help="The lowest level that is logged: info, warning or error.",
    ),
    setting(
        "--log-format",
        type=click.Choice(["auto", "json", "text"], case_sensitive=False),
        default="auto",
        help="The log's format: json, text or auto. With auto it is text on a terminal, "
        "and JSON elsewhere.",
    ),
)


def http_options(port: int | None) -> Decorator:
    return together(
        setting(
            "--http-host", default="127.0.0.1", help="The address that the HTTP server listens on."
        ),
        setting(
            "--http-port",
            type=click.IntRange(0, 65535),
            default=port,
            help="The port that the HTTP server listens on. With 0 it takes any free port.",
        ),
    )


_KAFKA_SETTINGS: dict[str, Decorator] = {
    "kafka_bootstrap": setting(
        "--kafka-bootstrap",
        default="localhost:9092",
        metavar="HOST:PORT",
        help="The addresses of the Kafka brokers, separated by commas.",
    ),
    "topic_prefix": setting(
        "--topic-prefix",
        default="blackjack",
        metavar="NAME",
        help="The prefix of the names of the Kafka topics and the consumer group.",
    ),
    "tls": setting(
        "--tls", is_flag=True, help="Connect to Kafka with TLS. Any --tls-* file turns this on too."
    ),
    "tls_ca_file": file_setting(
        "--tls-ca-file", "The PEM certificate of the brokers' CA, if that is not a public one."
    ),
    "tls_cert_file": file_setting(
        "--tls-cert-file", "The client's PEM certificate, for mutual TLS."
    ),
    "tls_key_file": file_setting(
        "--tls-key-file", "The client's private key, if it is not in the certificate's file."
    ),
    "tls_key_password_file": file_setting(
        "--tls-key-password-file", "A file that holds the password of the client's private key."
    ),
    "sasl_username": setting(
        "--sasl-username", metavar="NAME", help="Log in to Kafka with SASL, as this user."
    ),
    "sasl_password_file": file_setting(
        "--sasl-password-file", "A file that holds the SASL user's password."
    ),
    "sasl_mechanism": setting(
        "--sasl-mechanism",
        type=click.Choice(["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"], case_sensitive=False),
        default="SCRAM-SHA-512",
        metavar="NAME",
        help="The SASL mechanism: SCRAM-SHA-512, SCRAM-SHA-256 or PLAIN. Use PLAIN only with TLS.",
    ),
}
kafka_settings = together(*_KAFKA_SETTINGS.values())  # `take_connection` makes sense of them.


def kafka_options(command: Callback) -> Callback:
    """Add the flags that say how to reach Kafka, and pass them on as `connection`."""

    @kafka_settings
    @functools.wraps(command)
    def with_connection(*arguments: Any, **given: Any) -> None:
        if given.get("file") or given.get("record"):
            refuse_given(_KAFKA_SETTINGS, "when the record is named, since Kafka is then not read")
        connection = take_connection(given)
        command(*arguments, connection=connection, **given)

    return with_connection


def take_connection(given: dict[str, Any]) -> "Connection":
    """Remove the Kafka flags from `given`, and return the connection that they describe."""
    from blackjack_contracts.connection import Connection, is_bootstrap  # Slow to import.

    flags = {name: given.pop(name) for name in _KAFKA_SETTINGS}
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", flags["topic_prefix"]):
        raise CannotRun("--topic-prefix may hold only letters, digits, '.', '_' and '-'.")
    brokers = [address.strip() for address in flags["kafka_bootstrap"].split(",")]
    if not is_bootstrap(flags["kafka_bootstrap"]):
        raise CannotRun(
            "--kafka-bootstrap must be HOST:PORT, or several of those separated by commas."
        )
    return Connection(",".join(brokers), flags["topic_prefix"], _tls(flags), _sasl(flags))


def _tls(flags: dict[str, Any]) -> "Tls | None":
    from blackjack_contracts.connection import Tls

    files = [flags["tls_ca_file"], flags["tls_cert_file"], flags["tls_key_file"]]
    password_file = flags["tls_key_password_file"]
    if not (flags["tls"] or any(files) or password_file):
        return None
    ca_file, cert_file, key_file = files
    if not (cert_file or key_file):
        refuse_given(["tls_key_password_file"], "without --tls-cert-file")
    tls = Tls(ca_file, cert_file, key_file, password_file and read_password(password_file))
    try:
        tls.context()
    except ValueError as error:
        raise CannotRun(str(error)) from None
    return tls


def _sasl(flags: dict[str, Any]) -> "Sasl | None":
    from blackjack_contracts.connection import Sasl

    username, password_file = flags["sasl_username"], flags["sasl_password_file"]
    if not username and not password_file:
        refuse_given(["sasl_mechanism"], "without --sasl-username")
        return None
    if not username:
        raise CannotRun("--sasl-password-file needs --sasl-username too.")
    if not username.isprintable():
        raise CannotRun("--sasl-username holds a character that is not printable.")
    if not password_file:
        raise CannotRun(
            "--sasl-username needs --sasl-password-file too. A password is read only from a file."
        )
    return Sasl(username, read_password(password_file), flags["sasl_mechanism"])
