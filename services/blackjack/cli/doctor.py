"""blackjack doctor"""

import difflib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from blackjack.admin.access import Role
from blackjack.admin.checks import CheckResult
from blackjack.admin.doctor import Doctor
from blackjack.cli import serve
from blackjack.cli.settings import (
    NO_KEY,
    PREFIX,
    exposure_of,
    kafka_settings,
    key_file_option,
    take_connection,
)
from blackjack.common.errors import CannotRun
from blackjack.common.event_loop import run_on_kafka
from blackjack.common.logs import configure_logs
from blackjack.common.printable import printable
from blackjack.runtime.keyfile import load_keyring
from blackjack.runtime.keys import Keyring
from blackjack_contracts.connection import Connection

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}
_SECRET_FILES = ("tls_key_file", "tls_key_password_file", "sasl_password_file")
_THIS_MACHINE = ("localhost", "127.", "[::1]")


@click.command("doctor")
@click.option(
    "--role",
    type=click.Choice(get_args(Role)),
    default="service",
    show_default=True,
    help="Whose needs to check. Only the service needs keys.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@click.option(
    "--quick", is_flag=True, help="Check only what a restore reads, and not the whole history."
)
@key_file_option
@kafka_settings
def command(role: Role, as_json: bool, quick: bool, key_file: Path | None, **flags: Any) -> None:
    """Check a set-up, and say how to mend it.

    It looks at the settings, keys, broker, permissions, topics and tables.

    It writes nothing to Kafka. The exit status is 1 if a check fails; warnings leave it 0.

    \b
    Examples:
      blackjack doctor --key-file keys.json
      blackjack doctor --role gateway --sasl-username gateway --sasl-password-file password
    """
    configure_logs("critical")
    report = _Report(as_json)
    connection = _check_settings(report, role, flags)
    keyring = _check_keys(report, key_file) if role == "service" else None
    if connection is None:
        report.add(CheckResult("broker", "skipped", "The settings check must pass first."))
    else:
        doctor = Doctor(connection, role, keyring, quick=quick)
        run_on_kafka(connection, _check_kafka(report, doctor))
    sys.exit(1 if report.has_failed else 0)


class _Report:
    def __init__(self, as_json: bool) -> None:
        self.has_failed = False
        self._console = None if as_json else Console(highlight=False)

    def add(self, finding: CheckResult) -> None:
        self.has_failed |= finding.status == "failed"
        if self._console is None:
            click.echo(json.dumps({"v": 1, **finding._asdict()}))
            return
        status = Text(f"{finding.status:<9}", _STYLES[finding.status])
        heading = Text.assemble(status, f"{finding.check:<13}")
        sentences = [Text(printable(finding.detail))]
        if finding.mend:
            sentences.append(Text(printable(finding.mend), "cyan"))
        if not self._console.is_terminal:  # Whole lines, for grep.
            self._console.print(heading + Text(" ").join(sentences), soft_wrap=True)
            return
        grid = Table.grid()
        grid.add_column(no_wrap=True, width=len(heading))
        grid.add_column(overflow="fold")
        grid.add_row(heading, Text("\n").join(sentences))
        self._console.print(grid)


def _check_settings(report: _Report, role: Role, flags: dict[str, Any]) -> Connection | None:
    secret_files = [flags[name] for name in _SECRET_FILES if flags[name]]
    connection = None
    try:
        connection = take_connection(flags)
        if role == "service":  # Reads its variables as `serve` would.
            click.Command.make_context(serve.command, "serve", [])
    except CannotRun as error:
        report.add(CheckResult("settings", "failed", str(error)))
    except click.ClickException as error:
        report.add(CheckResult("settings", "failed", error.format_message()))
    else:
        report.add(CheckResult("settings", "ok", _describe(connection)))
    for finding in _unknown_variables():
        report.add(finding)
    if connection:
        for detail in filter(None, map(exposure_of, secret_files)):
            report.add(CheckResult("settings", "warning", detail))
        brokers = connection.bootstrap.split(",")
        if not connection.tls and not all(each.startswith(_THIS_MACHINE) for each in brokers):
            detail = "Without TLS, whoever is on the network can read and forge commands."
            report.add(CheckResult("settings", "warning", detail, "Set --tls, or --tls-ca-file."))
    return connection


def _describe(connection: Connection) -> str:
    tls, sasl = connection.tls, connection.sasl
    channel = "no TLS" if tls is None else "mutual TLS" if tls.cert_file else "TLS"
    login = f"{sasl.username!r} by {sasl.mechanism}" if sasl else "no SASL"
    return f"Kafka at {connection.bootstrap}, prefix {connection.topic_prefix}, {channel}, {login}."


def _unknown_variables() -> Iterator[CheckResult]:
    known = [str(parameter.envvar) for parameter in serve.command.params]  # It has them all.
    for name in sorted(os.environ.keys() - known):
        if name.startswith(PREFIX) and not name.startswith(f"{PREFIX}TEST_"):
            like = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
            mend = f"Did you mean {like[0]}?" if like else "See docs/settings.md."
            yield CheckResult("settings", "warning", f"{name} is no setting, and is ignored.", mend)


def _check_keys(report: _Report, key_file: Path | None) -> Keyring | None:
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


async def _check_kafka(report: _Report, doctor: Doctor) -> None:
    async for finding in doctor.findings():
        report.add(finding)
