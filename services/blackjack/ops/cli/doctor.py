"""blackjack doctor"""

import sys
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
from blackjack.ops.access import Role
from blackjack.ops.checks import CheckResult
from blackjack.ops.cli.doctor_output import CheckPrinter
from blackjack.ops.doctor import Doctor
from blackjack.ops.doctor_settings import check_keys, describe, exposures, unknown_variables
from blackjack.serve.cli import serve
from blackjack_contracts.connection import Connection

_SECRET_FILES = ("tls_key_file", "tls_key_password_file", "sasl_password_file")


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
@archive_option
@kafka_settings
def command(
    role: Role, as_json: bool, quick: bool, key_file: Path | None, archive: str | None, **flags: Any
) -> None:
    """Check a set-up, and say how to mend it.

    It looks at the settings, keys, broker, permissions, topics and tables.

    It writes nothing to Kafka. The exit status is 1 if a check fails; warnings leave it 0.

    \b
    Examples:
      blackjack doctor --key-file keys.json
      blackjack doctor --role gateway --sasl-username gateway --sasl-password-file password
    """
    if role != "service":
        refuse_given(["quick", "key_file", "archive"], f"for the {role}, which reads no tables")
    configure_logs("critical")
    report = CheckPrinter(as_json)
    connection = _check_settings(report, role, flags)
    keyring = check_keys(key_file, report.add) if role == "service" else None
    if connection is None:
        report.add(CheckResult("broker", "skipped", "The settings check must pass first."))
    else:
        doctor = Doctor(connection, role, keyring, quick=quick, archive=archive)
        run_on_kafka(connection, report.add_all(doctor.results()))
    sys.exit(1 if report.has_failed else 0)


def _check_settings(report: CheckPrinter, role: Role, flags: dict[str, Any]) -> Connection | None:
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
        report.add(CheckResult("settings", "ok", describe(connection)))
    cli = cast("click.Group", click.get_current_context().find_root().command)
    for result in unknown_variables(list(settings_under(cli))):
        report.add(result)
    for result in exposures(connection, secret_files) if connection else ():
        report.add(result)
    return connection
