"""The example of a seamless wallet. The tests of `check-wallet` try its calls too."""

import io
import json
import sqlite3
from contextlib import closing

import httpx
import pytest
from click.testing import CliRunner

from blackjack.gateway.wallet import signed
from blackjack.wallet import seamless
from blackjack.wallet.seamless import Books, handle
from tests.gateway.books import KEY, SECRET


@pytest.fixture
def books(tmp_path):
    with closing(Books(tmp_path / "books.db", opening_balance=1000)) as books:
        yield books


def call(books, name, id_, amount, player="p7", currency="EUR"):
    ids = {"transaction": id_} if name == "debit" else {"transaction": f"close-{id_}", "debit": id_}
    body = {"player": player, "currency": currency, "amount": amount, "round_id": "r", **ids}
    with books.transaction():
        return handle(books, name, json.dumps(body).encode())


def test_each_player_and_currency_has_an_account_that_outlasts_a_restart(books, tmp_path):
    assert call(books, "debit", "a", 300) == (200, 700)
    assert call(books, "debit", "b", 100, currency="USD") == (200, 900)
    assert call(books, "debit", "c", 1000, player="o'hara\0") == (200, 0)
    with closing(Books(tmp_path / "books.db", opening_balance=5)) as again:
        assert call(again, "debit", "a", 300) == (200, 700)
    assert (tmp_path / "books.db").stat().st_mode & 0o077 == 0


def test_a_refused_debit_stays_refused_when_money_has_come(books):
    call(books, "debit", "a", 1000)
    assert call(books, "debit", "b", 500) == (402, 0)
    assert call(books, "credit", "a", 2000) == (200, 2000)
    assert call(books, "debit", "b", 500) == (402, 2000)
    assert call(books, "credit", "b", 1000) == (200, 2000)


def test_a_blocked_player_cannot_bet_but_is_still_paid(books, tmp_path):
    call(books, "debit", "a", 100)
    with closing(sqlite3.connect(tmp_path / "books.db")) as db, db:
        db.execute("UPDATE accounts SET blocked = 1 WHERE player = 'p7'")
    assert call(books, "debit", "b", 100) == (403, 900)
    assert call(books, "credit", "a", 200) == (200, 1100)


def test_the_csv_has_each_debit_that_took_money_with_its_close(books):
    for id_, amount in (("won", 100), ("lost", 200), ("undone", 300), ("open", 50), ("big", 999)):
        call(books, "debit", id_, amount)
    call(books, "credit", "won", 250)
    call(books, "credit", "lost", 0)
    for id_ in ("undone", "big", "never"):
        call(books, "rollback", id_, 300)
    books.write_csv(file := io.StringIO())
    assert file.getvalue().split() == [
        "id,currency,debit_minor,credit_minor",
        *("won,EUR,100,250", "lost,EUR,200,0", "undone,EUR,300,300", "open,EUR,50,"),
    ]


async def test_a_bad_call_gets_a_4xx_and_moves_nothing(books):
    debit = {"player": "p7", "currency": "EUR", "transaction": "a", "round_id": "r", "amount": 5}
    async with seamless.serving(books, [KEY]) as url, httpx.AsyncClient(trust_env=False) as http:

        async def status_of(body, late=0, **headers):
            body = json.dumps(body).encode()
            headers = signed("a", int(seamless.time.time()) + late, body, [KEY]) | headers
            return (await http.post(f"{url}/debit", content=body, headers=headers)).status_code

        for amount in (-5, 5.5, "5", 2**63, None):
            assert await status_of(debit | {"amount": amount}) == 400
        assert await status_of([]) == 400
        assert await status_of(debit, late=3600) == 401
        for name in ("webhook-timestamp", "webhook-signature"):
            for value in (b"", b"\xff", b"9" * 5000):
                assert await status_of(debit, **{name: value}) == 401
        assert await status_of(debit | {"a_later_field": 1}) == 200
    assert call(books, "debit", "b", 0) == (200, 995)


def test_the_command_names_what_it_cannot_use_and_leaves_it_alone(books, tmp_path, monkeypatch):
    def error_of(line):
        result = CliRunner().invoke(seamless.main, line.split())
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text(SECRET[1:] * 20)
    for name, change in (("books", "PRAGMA user_version = 2"), ("other", "CREATE TABLE t (a)")):
        with closing(sqlite3.connect(f"{name}.db")) as db:
            db.execute(change)
        assert "is not this wallet's books in format 1" in error_of(f"{name}.db --csv")
    assert "not a database" in error_of("notes.txt --csv")
    assert "No such file" in error_of("new.db --csv")
    assert "must be whsec_" in error_of("new.db --secret-file notes.txt --port 0")
    assert "either --secret-file or --csv" in error_of("new.db")
    assert not (tmp_path / "new.db").exists()
