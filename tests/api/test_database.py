"""The database as operators give it: its URL, its encoding, its files, and its time limits."""

import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import select

from blackjack.api import schema
from blackjack.api.database import Database, parse_url
from blackjack.common.errors import CannotRun
from blackjack.record.follower.intake import Intake
from blackjack.record.follower.projection import Unavailable
from blackjack.wallet.ledger import Wallet
from tests.api.serving import serving
from tests.support.nobody import nobody  # noqa: F401  (A fixture.)
from tests.support.records import play_record
from tests.support.story import live_table

LINES = live_table().bet({"1": 100}, player="Zoë").void().lines


def assert_works(url):
    with serving(url) as api:
        assert len(api.take(LINES).every("rounds", player="Zoë")) == 1


@pytest.mark.long
@pytest.mark.parametrize("form", ["postgres://{}", "postgresql+psycopg://{}", "postgresql://{}\n"])
def test_the_usual_forms_of_a_url_work(postgres, form):
    assert_works(form.format(postgres.new_database().partition("://")[2]))


@pytest.mark.long
def test_of_several_hosts_the_one_that_answers_is_used(postgres, nobody):
    assert_works(postgres.new_database().replace("@", f"@{nobody},"))


@pytest.mark.long
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_may_have_any_encoding(postgres, encoding):
    assert_works(postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0"))


@pytest.mark.long
def test_a_password_may_end_in_the_line_feed_of_its_file(postgres, monkeypatch, tmp_path):
    postgres.run("CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'se cret'")
    (passwords := tmp_path / "pgpass").write_text("*:*:*:guarded:se cret\n")
    passwords.chmod(0o600)

    def connect_with(name, value):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert_works(postgres.new_database().replace("api@", "guarded@"))

    connect_with("PGPASSWORD", "se cret\n")
    connect_with("PGPASSWORD", "se cret\r\n")
    connect_with("PGPASSFILE", str(passwords))
    with pytest.raises(CannotRun, match="password authentication failed"):
        connect_with("PGPASSWORD", "wrong\n")


@pytest.mark.parametrize(
    "url",
    [
        "postgres://api:secret@one:1,two:2/db",
        "postgres://api@one:1,two:2/db?password=secret",
        "postgresql://api:a,b/secret@one/db",
        "postgresql://api:secret%@one,two/db",
        "postgresql://api:secret@one:port/db",
    ],
)
def test_no_message_shows_the_password(url):
    try:
        shown = Database(parse_url(url)).name
    except CannotRun as error:
        shown = str(error)
    assert "secret" not in shown


@pytest.mark.long
def test_another_programs_sqlite_file_gets_no_tables(tmp_path):
    with Wallet(path := tmp_path / "wallet.db") as wallet:
        wallet.deposit("ann", 100, "EUR")
    before = path.read_bytes()
    with pytest.raises(CannotRun, match="another program's tables"):
        Database(parse_url(f"sqlite:///{path}")).prepare()
    assert path.read_bytes() == before


def test_a_frozen_server_fails_readers_and_the_writer_and_both_recover(postgres, monkeypatch):
    monkeypatch.setattr("blackjack.api.database.WAIT_SECONDS_MAX", 2)
    with serving(postgres.new_database()) as api:
        api.take(LINES).every("rounds")
        with postgres.frozen(), ThreadPoolExecutor(1) as thread:
            request = thread.submit(api.ask, "/v1/rounds")
            with pytest.raises(Unavailable, match="no answer"):
                api.projector.heads(["t"])
            assert request.result().status_code == 503
        assert api.projector.heads(["t"])["t"].seq == len(LINES)
        assert api.ask("/v1/rounds").status_code == 200


@pytest.mark.long
def test_a_locked_table_fails_a_request_that_needs_it(postgres, monkeypatch):
    monkeypatch.setattr("blackjack.api.database.WAIT_SECONDS_MAX", 2)
    with serving(url := postgres.new_database()) as api, psycopg.connect(url) as other:
        other.execute("LOCK TABLE api_rounds")
        assert api.ask("/v1/rounds").status_code == 503


@pytest.mark.parametrize("was_open", [False, True])
def test_sqlites_files_are_closed_to_other_users(tmp_path, was_open):
    usual = os.umask(0o022)
    try:
        if was_open:
            (tmp_path / "api.db").touch()
        with serving(f"sqlite:///{tmp_path}/api.db") as api:
            api.take(LINES).every("rounds")
            modes = {each.name: each.stat().st_mode & 0o007 for each in tmp_path.iterdir()}
    finally:
        os.umask(usual)
    assert modes == {"api.db": 0, "api.db-wal": 0, "api.db-shm": 0}


def wal_sizes(api, folder):
    """After each of many small batches."""
    lines, intake = play_record(rounds=10).lines, Intake(api.projector)
    for at in range(0, len(lines), 5):
        intake.take(enumerate(lines[at : at + 5]))
        yield (folder / "api.db-wal").stat().st_size


def test_the_wal_stays_bounded_while_some_reader_always_uses_it(tmp_path, monkeypatch):
    monkeypatch.setattr("blackjack.api.sqlite.WAL_BYTES_MAX", limit := 300_000)
    url, is_over = f"sqlite:///{tmp_path}/api.db", threading.Event()

    def poll():
        while not is_over.is_set():
            with database.snapshot() as connection:
                connection.execute(select(schema.tables)).all()
                time.sleep(0.02)

    database = Database(parse_url(url))
    with serving(url) as api, closing(database), ThreadPoolExecutor(6) as threads:
        readers = [threads.submit(poll) for _ in range(6)]
        try:
            sizes = list(wal_sizes(api, tmp_path))
        finally:
            is_over.set()
    assert [each.exception() for each in readers] == [None] * 6
    assert max(sizes) <= limit and sizes.count(0) > 2


def test_a_backup_that_reads_for_long_does_not_stop_the_projector(tmp_path, monkeypatch):
    monkeypatch.setattr("blackjack.api.sqlite.WAL_BYTES_MAX", limit := 300_000)
    monkeypatch.setattr("blackjack.api.sqlite.EMPTYING_SECONDS_MAX", 0.1)
    file = tmp_path / "api.db"
    with serving(f"sqlite:///{file}") as api, closing(sqlite3.connect(file)) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM api_tables").fetchall()
        assert max(wal_sizes(api, tmp_path)) > 2 * limit
