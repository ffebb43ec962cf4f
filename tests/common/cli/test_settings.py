"""Flags, variables, .env files and secret files, as people write them."""

import os
from pathlib import Path
from unittest import mock

import click
import pytest

from blackjack.api import cli as api
from blackjack.common.cli.logged import LoggedCommand
from blackjack.common.cli.settings import kafka_options
from blackjack.common.cli.tree import commands_under
from blackjack.common.errors import CannotRun
from blackjack.common.settings import load_dot_env
from blackjack.main import blackjack as root
from blackjack.notary.key import create_signing_key
from blackjack_contracts.connection import Connection
from tests.support.secured import KEY_PASSWORD, make_certificates
from tests.support.tools import blackjack, clean_environment, json_lines

SAVINGS = {
    "plain": lambda text: text.encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "stray blanks": lambda text: ("\n" + text.replace("\n", " \t\n") + "\n").encode(),
}


@pytest.fixture(autouse=True)
def own_folder_and_variables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, clean_environment(), clear=True):
        yield


def connection_from(*flags):
    """As `blackjack` would read it. Nothing connects."""
    found = []
    load_dot_env()
    command = click.command("probe")(kafka_options(lambda connection: found.append(connection)))
    command.main(list(map(str, flags)), standalone_mode=False)
    return found[0]


def test_a_flag_outranks_a_variable_and_that_the_file():
    Path(".env").write_text("BLACKJACK_TOPIC_PREFIX=file\n")
    os.environ["BLACKJACK_TOPIC_PREFIX"] = "variable"
    assert connection_from("--topic-prefix", "flag").topic_prefix == "flag"
    assert connection_from().topic_prefix == "variable"
    os.environ["BLACKJACK_TOPIC_PREFIX"] = ""  # As Compose passes on one that isn't set.
    assert connection_from().topic_prefix == "file"


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_files_read_the_same_however_they_were_saved(saved):
    Path("pass word").write_bytes(saved("pä$$ #word\n"))
    lines = [
        "BLACKJACK_KAFKA_BOOTSTRAP = one:9092, [::1]:9093  # Two of them",
        "# BLACKJACK_TLS=true",
        "another program's line",
        "NOT_BLACKJACK_OURS",
        "export BLACKJACK_SASL_USERNAME='ada'",
        'BLACKJACK_SASL_PASSWORD_FILE="pass word"',
        "BLACKJACK_TOPIC_PREFIX=",
    ]
    Path(".env").write_bytes(saved("\n".join(lines) + "\n"))
    connection = connection_from()
    assert (connection.bootstrap, connection.topic_prefix) == ("one:9092,[::1]:9093", "blackjack")
    assert (connection.sasl.username, connection.sasl.password) == ("ada", "pä$$ #word")
    assert connection.tls is None
    assert "word" not in repr(connection)


@pytest.mark.parametrize(
    "line", ["BLACKJACK_TLS", "BLACKJACK_TLS: true", 'BLACKJACK_TLS="true', "BLACKJACK_TLS=a\0b"]
)
def test_a_broken_line_of_ours_is_named_and_not_quoted(line):
    Path(".env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(CannotRun, match=r"^Line 3 of .env is not of the form NAME=value.$"):
        load_dot_env()


def test_another_programs_open_quote_never_hides_a_setting_of_ours():
    Path(".env").write_text('PEM="two\nlines"\nTHEIRS="open\nBLACKJACK_TOPIC_PREFIX=casino\n')
    assert connection_from().topic_prefix == "casino"
    Path(".env").write_text('THEIRS="open\nBLACKJACK_TLS=true\nOTHER=closed"\n')
    with pytest.raises(CannotRun, match=r"^Line 2 of .env is inside an earlier line's quotes"):
        load_dot_env()


def test_latin_1_is_refused_only_in_a_value_of_ours():
    text = "# café\nTHEIRS=é\nBLACKJACK_TOPIC_PREFIX=casino # réel\n"
    Path(".env").write_text(text, encoding="latin-1")
    assert connection_from().topic_prefix == "casino"
    Path(".env").write_text(f"{text}BLACKJACK_KEY_FILE=clé\n", encoding="latin-1")
    with pytest.raises(CannotRun, match=r"Line 4 of .env isn't text"):
        load_dot_env()


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["table", "open", "-h"]])
def test_a_broken_line_does_not_break_the_help(tmp_path, words):
    Path(".env").write_text("BLACKJACK_TLS: true\n")
    assert blackjack(*words, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "name", [name for name, each in commands_under(root) if isinstance(each, LoggedCommand)]
)
def test_a_broken_line_is_logged_by_each_command_that_writes_a_log(tmp_path, name):
    Path(".env").write_text("BLACKJACK_TLS: true\n")
    (line,) = json_lines(blackjack(*name.split(), cwd=tmp_path).stderr)
    assert line["event"] == "cannot_run"
    assert line["detail"] == "Line 1 of .env is not of the form NAME=value."


def test_the_api_takes_the_logs_key_or_a_file_that_holds_it():
    key = str(create_signing_key(Path("notary.key"), "casino.example/log"))
    Path("notary.pub").write_text(f"{key}\r\n", encoding="utf-16")
    for given in (key, "notary.pub"):
        os.environ["BLACKJACK_LOG_KEY"] = given
        assert str(api.command.make_context("api", []).params["log_key"]) == key


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--kafka-bootstrap", "PLAINTEXT://kafka:9092"], "HOST:PORT"),
        (["--kafka-bootstrap", "kafka:99999"], "HOST:PORT"),
        (["--kafka-bootstrap", "a..b:1"], "HOST:PORT"),
        (["--topic-prefix", "a b"], "only letters"),
        (["--sasl-username", "ada"], "needs --sasl-password-file"),
        (["--sasl-password-file", "two-lines"], "needs --sasl-username"),
        (["--sasl-username", "ada", "--sasl-password-file", "two-lines"], "must hold one line"),
        (["--sasl-username", "ada", "--sasl-password-file", "."], "Is a directory"),
        (["--tls-ca-file", "gone"], "Can't read the TLS file gone"),
        (["--tls-ca-file", "two-lines"], "holds no PEM certificate"),
        (["--tls-cert-file", "two-lines"], "Expected a PEM certificate in two-lines"),
        (["--tls-key-file", "two-lines"], "needs its certificate"),
    ],
)
def test_a_bad_setting_is_refused_by_name(flags, words):
    Path("two-lines").write_text("hunter2\nhunter3\n")
    with pytest.raises(CannotRun, match=words) as refused:
        connection_from(*flags)
    assert "hunter" not in str(refused.value)


def test_a_tls_key_must_match_and_is_never_prompted_for(tmp_path):
    make_certificates(tmp_path)
    identity = ["--tls-cert-file", tmp_path / "auditor.pem", "--tls-key-file"]
    with pytest.raises(CannotRun, match="does not belong"):
        connection_from(*identity, "broker.key")
    with pytest.raises(CannotRun, match="its password is missing or wrong"):
        connection_from(*identity, "auditor.key")
    connection = connection_from(
        *identity, "auditor.key", "--tls-key-password-file", "key-password"
    )
    assert connection.options()["security_protocol"] == "SSL"
    assert KEY_PASSWORD not in repr(connection)


def test_with_no_settings_there_is_no_security():
    assert connection_from() == Connection()
