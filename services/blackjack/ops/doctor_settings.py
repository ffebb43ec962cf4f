"""The doctor's checks that need no Kafka: variables, secret files and keys."""

import difflib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from blackjack.common.errors import CannotRun
from blackjack.common.settings import PREFIX, exposure_of
from blackjack.ops.checks import CheckResult
from blackjack.serve.runtime.keyfile import NO_KEY, load_keyring
from blackjack.serve.runtime.keys import Keyring
from blackjack_contracts.connection import Connection

_THIS_MACHINE = ("localhost", "127.", "[::1]")


def describe(connection: Connection) -> str:
    tls, sasl = connection.tls, connection.sasl
    channel = "no TLS" if tls is None else "mutual TLS" if tls.cert_file else "TLS"
    login = f"{sasl.username!r} by {sasl.mechanism}" if sasl else "no SASL"
    return f"Kafka at {connection.bootstrap}, prefix {connection.topic_prefix}, {channel}, {login}."


def unknown_variables(known: list[str]) -> Iterator[CheckResult]:
    for name in sorted(os.environ.keys() - known):
        if name.startswith(PREFIX) and not name.startswith(f"{PREFIX}TEST_"):
            like = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
            mend = f"Did you mean {like[0]}?" if like else "See docs/commands.md."
            yield CheckResult("settings", "warning", f"{name} is no setting, and is ignored.", mend)


def exposures(connection: Connection, secret_files: list[Path]) -> Iterator[CheckResult]:
    for detail in filter(None, map(exposure_of, secret_files)):
        yield CheckResult("settings", "warning", detail)
    brokers = connection.bootstrap.split(",")
    if not connection.tls and not all(each.startswith(_THIS_MACHINE) for each in brokers):
        detail = "Without TLS, whoever is on the network can read and forge commands."
        yield CheckResult("settings", "warning", detail, "Set --tls, or --tls-ca-file.")


def check_keys(key_file: Path | None, report: Callable[[CheckResult], None]) -> Keyring | None:
    try:
        if key_file is None:
            raise CannotRun(NO_KEY)
        keyring = load_keyring(key_file)
    except CannotRun as error:
        report(CheckResult("keys", "failed", str(error)))
        return None
    report(CheckResult("keys", "ok", f"Key {keyring.active_id} is active in {key_file}."))
    if detail := exposure_of(key_file):
        report(CheckResult("keys", "warning", detail))
    return keyring
