"""Statements that go straight to the driver, and the transactions round them."""

import time
from contextlib import closing

import pytest
from sqlalchemy import BigInteger, exc, select

from blackjack.api import engines, schema, statements
from blackjack.api.database import Database, parse_url
from blackjack.api.statements import QueryByIds, Statement
from blackjack.record.follower.projection import Unavailable

_column = schema.read_times.c
ADD = Statement(schema.read_times.insert())
FIND = QueryByIds(lambda ids: select(_column.time).where(_column.partition.in_(ids)), BigInteger)


def rows(*numbers):
    return [{"partition": number, "time": 10 * number, "partitions": 1} for number in numbers]


def times(connection, numbers):
    return sorted(time for (time,) in FIND.rows(connection, numbers))


@pytest.fixture
def database(new_database):
    with closing(Database(parse_url(new_database()))) as opened:
        opened.prepare()
        yield opened


def test_each_id_is_found_once_however_many_are_asked_for(database, monkeypatch):
    monkeypatch.setattr(statements, "IDS_MAX", 32)
    with database.writer.begin() as connection:
        assert ADD(connection, rows(*range(70))) == 70
        for count in (0, 1, 3, 20, 20, 32, 33, 67):
            assert times(connection, range(count)) == list(range(0, 10 * count, 10))


def test_a_failed_statement_undoes_its_whole_transaction(database):
    with pytest.raises(exc.IntegrityError), database.writer.begin() as connection:
        ADD(connection, rows(1)), ADD(connection, rows(2, 1))
    with database.latest() as connection:
        assert times(connection, [1, 2]) == []


def test_only_a_snapshot_keeps_out_what_is_written_meanwhile(database):
    with database.snapshot() as snapshot, database.latest() as latest:
        assert times(snapshot, [1]) == times(latest, [1]) == []
        with engines.autocommitting(database.writer).connect() as connection:
            ADD(connection, rows(1))
        assert (times(snapshot, [1]), times(latest, [1])) == ([], [10])


@pytest.mark.long
def test_a_connection_that_the_server_has_ended_is_replaced(postgres, monkeypatch):
    url = postgres.new_database()

    def ask():
        with database.latest() as connection:
            return times(connection, [1])

    def end_its_connections():
        postgres.run(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
            f"WHERE datname = '{parse_url(url).database}'"
        )

    with closing(Database(parse_url(url))) as database:
        database.prepare()
        ask()
        end_its_connections()
        time.sleep(engines.TRUSTED_SECONDS)
        assert ask() == []  # An idle one is tested first, so no request fails.

        monkeypatch.setattr(engines, "TRUSTED_SECONDS", 3600)
        end_its_connections()
        with pytest.raises(Unavailable):
            ask()
        assert ask() == []
