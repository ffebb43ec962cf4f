import json
import os
from decimal import Decimal
from pathlib import Path

import pytest

from blackjack.audit.ledger import Ledger
from blackjack.audit.postings import ExpectedPostings
from blackjack.audit.reconcile import reconcile
from blackjack.common.errors import CannotRun
from blackjack.gateway.sweeper import new_id
from blackjack.record.period import Period
from tests.reports.reporting import audit
from tests.support.forger import GOLDEN, first, golden_events, rechained, saved
from tests.support.judge import Wallet, money_in
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.saving import every_way
from tests.support.story import live_table, single_table
from tests.support.tools import blackjack

HEADER = "id,debit,credit\n"


@pytest.fixture
def ledger(tmp_path):
    def written(text, decimal_mark=None):
        path = tmp_path / "ledger.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Ledger(path, decimal_mark)

    return written


def kinds(ledger, events, start=None, end=None):
    postings = ExpectedPostings(Period(start, end))
    for event in events:
        postings.take(event, b"")
    return {item.id: item.kind for item in reconcile(ledger, postings)}


def a_win():
    """The bet `b` stakes 2,000.00 and is paid 4,000.00, a minute later."""
    table = single_table("T T 9 T T 8").bet({"1": 100_000, "2": 100_000}, id="b")
    table.time += 60_000
    return table.act("stand", "1").act("stand", "2")


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ("b,2000,4000", "agreed"),
        ("b,2000.00,\nb,,4000.00", "agreed"),
        ("", "missing"),
        ("b,,4000", "missing"),
        ("b,2000,", "held"),
        ("b,2000,\nb,2000,\nb,,4000", "doubled"),
        ("b,2000,4000\nb,,4000", "doubled"),
        ("b,2000,3999.99", "wrong"),
        ("b,2000,4000.0001", "wrong"),
        ("b,1999.99,4000", "wrong"),
    ],
)
def test_each_way_to_book_a_win(ledger, rows, kind):
    assert kinds(ledger(HEADER + rows), a_win().events) == {"b": kind}


@pytest.mark.parametrize(
    ("payouts", "kind"), [([4000], "agreed"), ([], "held"), ([4000, 4000], "doubled")]
)
def test_the_gateways_transactions_are_reconciled_as_the_wallet_got_them(ledger, payouts, kind):
    debit = new_id()
    table = single_table("T T 9 T T 8").bet({"1": 100_000, "2": 100_000}, id=debit)
    rows = f"{debit},2000,\n" + "".join(f"close-{debit},,{paid}\n" for paid in payouts)
    events = table.act("stand", "1").act("stand", "2").events
    assert kinds(ledger(HEADER + rows), events) == {debit: kind}


def test_another_senders_id_that_begins_with_close_is_its_own(ledger):
    rows = "b,2000,4000\nclose-b,5,\n"
    assert kinds(ledger(HEADER + rows), a_win().events) == {"b": "agreed", "close-b": "held"}


def test_money_that_the_table_never_took_is_due_back(ledger):
    table = live_table().bet({"1": 100}, id="cancelled").cancel("cancelled")
    table.bet({"1": 1}, id="rejected").withdraw("withdrawn").bet({"1": 100}, id="withdrawn")
    old = table.round_id
    table.void().bet({"1": 100}, id="late", round_id=old)
    amounts = {"cancelled": 100, "rejected": 1, "withdrawn": 100, "late": 100, "unsent": 5}
    for is_given_back, kind in ((True, "agreed"), (False, "held")):
        rows = [f"{id_},{n},{n * is_given_back}\n" for id_, n in amounts.items()]
        booked = ledger("id,debit_minor,credit_minor\n" + "".join(rows))
        assert kinds(booked, table.events) == dict.fromkeys(amounts, kind)


def test_a_late_copy_of_a_settled_bet_is_not_due_back(ledger):
    table = a_win()
    table.send(table.of("bet_placed")[0]["command"])
    assert table.types == ["command_stale"]
    assert kinds(ledger(HEADER + "b,2000,4000"), table.events) == {"b": "agreed"}
    assert kinds(ledger(HEADER + "b,2000,4000\nb,,2000"), table.events) == {"b": "doubled"}


def test_each_period_has_its_own_half_of_a_round(ledger):
    events, midnight = a_win().events, 1_030_000
    assert kinds(ledger(HEADER + "b,2000,"), events, end=midnight) == {"b": "in_play"}
    assert kinds(ledger(HEADER + "b,2000,4000"), events, end=midnight) == {"b": "wrong"}
    assert kinds(ledger(HEADER + "b,,4000"), events, start=midnight) == {"b": "agreed"}
    assert kinds(ledger(HEADER), events, start=midnight) == {"b": "held"}
    assert kinds(ledger(HEADER), events, start=2 * midnight) == {}


def test_amounts_are_in_the_bets_own_currency(ledger):
    table = live_table(currencies={"JPY": {"min_stake": 100, "max_stake": 900}})
    events = table.bet({"1": 500}, currency="JPY", id="b").void().events
    assert kinds(ledger("id,debit,credit,currency\nb,500,500,jpy"), events) == {"b": "agreed"}
    assert kinds(ledger("id,debit,credit,currency\nb,500,500,EUR"), events) == {"b": "wrong"}
    assert kinds(ledger(HEADER + "b,5.00,5.00"), events) == {"b": "wrong"}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (HEADER + "b,USD 2000.00,USD 4000.00", "wrong"),
        (HEADER + "b,2000.00 EUR,4000.00usd", "wrong"),
        (HEADER + "b,$2000.00,$4000.00", "wrong"),
        (HEADER + "b,€2000.00 GBP,4000.00", "wrong"),
        ("id,debit,credit,currency\nb,£2000,£4000,EUR", "wrong"),
        ("id,debit,credit,Currency Code\nb,2000,4000,USD", "wrong"),
        ("id,debit,credit,CCY\nb,2000,4000,USD", "wrong"),
        ("id,debit,debit_currency,credit,credit_currency\nb,2000,EUR,4000,USD", "wrong"),
        *(
            (f"{title}\n{HEADER}b,2000,4000", "unchecked")
            for title in (
                *("Amounts in USD", "Currency: usd", "Currency: USDT", "Amounts in BTC"),
                *("Amounts in US dollars", "USD wallet ledger March", "Currency,ADA", "March ($)"),
            )
        ),
        *(
            (f"{title}\n{HEADER}b,2000,4000", "agreed")
            for title in (
                *("ALL bets in EUR (CSV)", "Casino (ALL brands)", "Currency: euros"),
                "Top bets in all of Europe, with times in UTC",
            )
        ),
        ("id,debit,credit,unit\nb,2000,4000,USD", "unchecked"),
        ("id,debit,credit,unit,player\nb,2000,4000,EUR,bob", "agreed"),
        ("Amounts in USD\n" + HEADER + "b,2000 EUR,4000 EUR", "agreed"),
        (HEADER + "b,€2000.00,4000.00 eur", "agreed"),
        ("id,debit,credit,currency,account_currency\nb,2000,4000,€,USD", "agreed"),
        ("id,debit,credit,currency\nb,2000,NULL,NULL\nb,\\N,4000,EUR", "agreed"),
        (HEADER + "b,2000,null", "held"),
        ("id,debit,credit,currency\nb,2000,4000,Euro", "unchecked"),
        ("id,debit,credit,currency\nb,2000,4000,978", "unchecked"),
    ],
)
def test_each_way_to_name_a_currency_is_held_against_a_bet_in_euros(ledger, text, kind):
    assert kinds(ledger(text), a_win().events) == {"b": kind}


def test_a_sign_fits_each_currency_that_uses_it(ledger):
    table = live_table(currencies={"CAD": {"min_stake": 100, "max_stake": 900}})
    events = table.bet({"1": 500}, currency="CAD", id="b").void().events
    assert kinds(ledger(HEADER + "b,$5.00,$5.00"), events) == {"b": "agreed"}


def test_money_that_is_given_back_in_another_currency_does_not_agree(ledger):
    assert kinds(ledger(HEADER + "unsent,EUR 5,USD 5"), []) == {"unsent": "wrong"}


def test_a_currency_outside_iso_4217_needs_minor_units(tmp_path):
    table = live_table(currencies={"BTC": {"min_stake": 100, "max_stake": 900}})
    record = saved(tmp_path / "events", table.bet({"1": 500}, currency="BTC", id="b").void().lines)
    done = audit("reconcile", [b"id,debit,credit", b"b,0.000005,0.000005"], record)
    assert (done.exit_code, "debit_minor and credit_minor" in done.stdout) == (2, True)
    assert done.stdout.splitlines()[-1].startswith("NOT CHECKED")
    for row, status in ((b"b,500,500", 0), (b"b,500,501", 1)):
        assert audit("reconcile", [b"id,debit_minor,credit_minor", row], record).exit_code == status


def test_an_independent_wallets_books_agree_whatever_the_players_get_up_to(ledger):
    played = play_record(4, rounds=15, silence=0.2, mischief=0.4, kind=ModernCrowd)
    wallet = Wallet(played.commands)
    wallet.read(played.events)
    wallet.check_nothing_is_held()
    rows = [
        f"{id_},{money_in(each)},{wallet.released[id_]}\n" for id_, each in wallet.commands.items()
    ]
    found = kinds(ledger("id,debit_minor,credit_minor\n" + "".join(rows)), played.events)
    assert len(found) > 50
    assert found == dict.fromkeys(wallet.commands, "agreed")


def booking(ledger):
    [(_, debit, credit, *_)] = ledger.bookings("b")
    return debit, credit


@every_way
def test_a_ledger_reads_however_it_was_saved(ledger, save):
    assert booking(ledger(save(HEADER + "b,1234.50,\n"))) == (Decimal("1234.50"), 0)


@pytest.mark.parametrize(
    "text",
    [
        'id,debit,credit\nb,"1,234.50",0',
        "id;debit;credit\nb;1.234,50;",
        "id\tdebit\tcredit\nb\t1\u202f234,5\u00a0€\t-",
        "sep=;\nid;debit;credit\n'b;1'234.50;0.00",
        "March,,\n\nCredit , Player, ID ,Debit\n,anna, b ,EUR 1234.50,,\n,,,\n",
        "id,debit,credit\n\ufeffid,debit,credit\nb,1234.500",
    ],
)
def test_a_ledger_reads_as_spreadsheets_lay_it_out(ledger, text):
    assert booking(ledger(text)) == (Decimal("1234.50"), 0)


def test_a_ledger_reads_from_a_pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "w", encoding="utf-16") as pipe:
            pipe.write(HEADER + "b,1234.50,\n")
        assert booking(Ledger(Path(f"/dev/fd/{reading}"))) == (Decimal("1234.50"), 0)


def test_an_amount_that_reads_two_ways_needs_another_or_the_flag_to_show_which(ledger):
    assert booking(ledger("id;debit;credit\nb;1.234;2,50")) == (1234, Decimal("2.5"))
    assert booking(ledger("id;debit;credit\nb;1.234;", ".")) == (Decimal("1.234"), 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be CSV"),
        ("id,amount\nb,1", "must be CSV"),
        ("id,debit,credit,debit\n", "Line 1 .* two columns"),
        (HEADER + "b,1.234,", "Line 2 .* two ways"),
        (HEADER + 'b,1.50,\nc,"1,50",', "Line 3 .* decimal mark"),
        (HEADER + "b,1,234.50,7", "more cells"),
        (HEADER + "b,-5,", "without a sign"),
        (HEADER + "b,NaN,", "not an amount"),
        (HEADER + ",5,", "no id"),
        (HEADER + "NULL,5,", "no id"),
        ("id,debit,credit,wallet_currency\n", "wallet_currency may name"),
        ("id,debit,credit,currency\nb,5,,€".encode("cp1252"), "not UTF-8"),
        (HEADER + "b,5,5\nTotal,5,5", "Line 3 .* a total"),
        (HEADER + "1.23457E+15,5,", "rounded the id"),
        (HEADER + '"b,5,\n', "not CSV"),
        (HEADER + "b" * 70_000, "characters long"),
        ((HEADER + "é,5,").encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: ascii(value)[-20:],
)
def test_a_ledger_that_is_unclear_is_refused_with_its_line(ledger, text, cause):
    with pytest.raises(CannotRun, match=cause):
        ledger(text)


def test_the_command_lists_each_fault_and_keeps_text_as_text(tmp_path):
    (path := tmp_path / "ledger.csv").write_text(HEADER + "r2,20.00,20.00\n\x1b[2J,1,\n")
    done = blackjack("audit", "reconcile", path, GOLDEN, "--json")
    [wrong] = (each for each in json.loads(done.stdout)["ids"] if each["id"] == "r2")
    assert (done.returncode, wrong["kind"], wrong["lines"]) == (1, "wrong", [2])
    assert (wrong["player"], wrong["debit"], wrong["credit"]) == ("anna", 2000, 4000)
    text = blackjack("audit", "reconcile", path, GOLDEN).stdout.decode()
    assert "HELD    \\x1b[2J (line 3)" in text
    assert "pay 40.00 EUR; the ledger took 20.00 EUR and paid 20.00 EUR" in text


def test_a_ledger_that_agrees_passes_only_with_a_true_record(tmp_path):
    path = tmp_path / "ledger.csv"
    events = golden_events("solo")[:9]
    stakes = sum(first(events, "bet_placed")["stakes"].values())
    path.write_text(f"id,debit_minor,credit_minor\ns2,{stakes},\n")
    for change, status in ((0, 0), (1, 1)):
        events[-1]["deadline"] -= change
        record = saved(tmp_path / "events.jsonl", rechained(events))
        assert blackjack("audit", "reconcile", path, record).returncode == status
