"""blackjack doctor, with the checks that need no Kafka: settings, secret files and keys."""

import difflib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast, get_args

import click

from blackjack.common.cli.flags import refuse_given
from blackjack.common.cli.settings import (
    archive_option,
    kafka_settings,
    key_file_option,
    take_connection,
)
from blackjack.common.cli.tree import settings_under
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.logs import configure_logs
from blackjack.common.settings import PREFIX, exposure_of
from blackjack.common.terminal.checks import CheckPrinter, CheckResult
from blackjack.gateway.cli import gateway_options
from blackjack.ops.access import Role
from blackjack.ops.doctor.kafka import Doctor
from blackjack.serve.cli import serve
from blackjack.serve.runtime.keyfile import NO_KEY, load_keyring
from blackjack.serve.runtime.keys import Keyring
from blackjack_contracts.connection import Connection

_SECRET_FILES = ("tls_key_file", "tls_key_password_file", "sasl_password_file")
_GATEWAY_FLAGS = (
    "games",
    "wallet_url",
    "wallet_secret_file",
    "token_file",
    "ledger",
    "player",
    "currency",
)
_THIS_MACHINE = ("localhost", "127.", "[::1]")


@click.command("doctor")
@click.option(
    "--role",
    type=click.Choice(get_args(Role)),
    default="service",
    show_default=True,
    help="The role whose settings and Kafka permissions to check. Use service for "
    "'blackjack serve', play-gateway for 'blackjack gateway', and gateway for a "
    "gateway or wallet of your own.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each result as a line of JSON.")
@click.option(
    "--quick",
    is_flag=True,
    help="Check the tables from their latest snapshots, without reading the whole history.",
)
@key_file_option
@archive_option
@gateway_options(required=False)
@click.option(
    "--player",
    default="doctor",
    show_default=True,
    help="The player whose balance is requested, to test the wallet.",
)
@click.option(
    "--currency", default="EUR", show_default=True, help="The currency of that player's balance."
)
@kafka_settings
def command(
    role: Role, as_json: bool, quick: bool, key_file: Path | None, archive: str | None, **flags: Any
) -> None:
    """Check an installation, and say how to fix each problem.

    It checks the settings, the keys, the Kafka brokers, the permissions, the topics and the tables.
    With --role play-gateway, it also checks any settings of 'blackjack gateway' that you give it.

    It writes nothing to Kafka. The exit status is 1 if a check fails. It is 0 if there are only
    warnings.

    \b
    Examples:
      blackjack doctor --key-file keys.json
      blackjack doctor --role gateway --sasl-username gateway --sasl-password-file password
      blackjack doctor --role play-gateway --games games.toml --ledger sqlite:///ledger.db
    """
    if role != "service":
        refuse_given(["quick", "key_file"], f"for the {role}, since only --role service uses it")
    if role not in ("service", "play-gateway"):
        refuse_given(["archive"], f"for the {role}, which reads no tables")
    if role != "play-gateway":
        refuse_given(_GATEWAY_FLAGS, "without --role play-gateway")
    of_gateway = {name: flags.pop(name) for name in _GATEWAY_FLAGS}
    configure_logs("critical")
    report = CheckPrinter(as_json)
    connection = _check_settings(report, role, flags)
    keyring = _check_keys(report, key_file) if role == "service" else None
    if connection is None:
        report.add(CheckResult("broker", "skipped", "The settings check must pass first."))
    else:
        doctor = Doctor(connection, role, keyring, quick=quick, archive=archive)
        run_on_kafka(connection, doctor.examine(report.add))
    if role == "play-gateway":
        from blackjack.ops.doctor.gateway import GatewayFlags, gateway_results  # Slow to import.

        usable = None if report.has_failed else connection
        for result in gateway_results(GatewayFlags(**of_gateway), usable, archive):
            report.add(result)
    sys.exit(1 if report.has_failed else 0)


def _check_settings(report: CheckPrinter, role: Role, flags: dict[str, Any]) -> Connection | None:
    secret_files = [flags[name] for name in _SECRET_FILES if flags[name]]
    connection = None
    try:
        connection = take_connection(flags)
        if role == "service":  # Parse the service's variables as `serve` would.
            click.Command.make_context(serve.command, "serve", [])
    except CannotRun as error:
        report.add(CheckResult("settings", "failed", str(error)))
    except click.ClickException as error:
        report.add(CheckResult("settings", "failed", error.format_message()))
    else:
        report.add(CheckResult("settings", "ok", _described(connection)))
    cli = cast("click.Group", click.get_current_context().find_root().command)
    for result in _unknown_variables(list(settings_under(cli))):
        report.add(result)
    for result in _exposures(connection, secret_files) if connection else ():
        report.add(result)
    return connection


def _described(connection: Connection) -> str:
    tls, sasl = connection.tls, connection.sasl
    channel = "no TLS" if tls is None else "mutual TLS" if tls.cert_file else "TLS"
    login = f"{sasl.username!r} by {sasl.mechanism}" if sasl else "no SASL"
    return f"Kafka at {connection.bootstrap}, prefix {connection.topic_prefix}, {channel}, {login}."


def _unknown_variables(known: list[str]) -> Iterator[CheckResult]:
    for name in sorted(os.environ.keys() - known):
        if name.startswith(PREFIX) and not name.startswith(f"{PREFIX}TEST_"):
            like = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
            mend = f"Did you mean {like[0]}?" if like else "See docs/commands.md."
            yield CheckResult(
                "settings", "warning", f"{name} is not a known setting, so it is ignored.", mend
            )


def _exposures(connection: Connection, secret_files: list[Path]) -> Iterator[CheckResult]:
    for detail in filter(None, map(exposure_of, secret_files)):
        yield CheckResult("settings", "warning", detail)
    brokers = connection.bootstrap.split(",")
    if not connection.tls and not all(each.startswith(_THIS_MACHINE) for each in brokers):
        detail = "Without TLS, whoever is on the network can read and forge commands."
        yield CheckResult("settings", "warning", detail, "Set --tls, or --tls-ca-file.")


def _check_keys(report: CheckPrinter, key_file: Path | None) -> Keyring | None:
    try:
        if key_file is None:
            raise CannotRun(NO_KEY)
        keyring = load_keyring(key_file)
    except CannotRun as error:
        report.add(CheckResult("keys", "failed", str(error)))
        return None
    report.add(CheckResult("keys", "ok", f"Key {keyring.active_id} is active in {key_file}."))
    if detail := exposure_of(key_file):
        report.add(CheckResult("keys", "warning", detail))
    return keyring
