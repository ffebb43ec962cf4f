"""What the office says of money agrees with the wallet's rule and with `audit player`."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

from blackjack.api.office import pages
from blackjack.api.office.visit import LIST_THREADS
from blackjack.common.amounts import format_money
from tests.api.office.visiting import visit
from tests.api.serving import until
from tests.reports.reporting import at, audit_json, play_out
from tests.support.story import live_table


def test_totals_are_those_of_the_players_statement_when_the_clocks_go_back(serve):
    table = live_table(currencies={"JPY": {"min_stake": 100, "max_stake": 900}})
    at(table, "2026-10-23T20:00Z")
    for number in range(30):
        table.time += 150 * 60_000
        table.bet({"1": 100 + 2 * number}, currency="JPY" if number % 2 else "EUR")
        table.void() if number % 3 == 0 else play_out(table)
    api, refunds = serve(table.lines), 0
    days = [("2026-10-25", "2026-10-25"), ("2026-10-24", "2026-10-26")]
    for (first, last), zone in itertools.product(days, ("UTC", "Europe/Rome")):
        text = visit(api, q="p", zone=zone, to=last, **{"from": first}).text
        flags = ("--player", "p", "--from", first, "--to", last, "--tz", zone)
        for total in audit_json("player", table.lines, *flags)["totals"]:
            staked, paid, refunded = (
                format_money(total[name], total["currency"])
                for name in ("staked", "paid", "refunded")
            )
            assert f"{total['rounds']} rounds Staked{staked} Paid out{paid}" in text
            assert f"called off, with {refunded} due back" in text
            refunds += total["void_rounds"]
    assert refunds > 8


def test_a_bet_that_never_came_is_found_by_its_withdrawal(serve):
    table = live_table()
    over = table.round_id
    table.bet({"1": 100}).void().withdraw("late", "ann", round_id=over)
    table.withdraw("lost", "ghost", id="give-up").bet({"1": 100}).expire().withdraw("dealt", "bob")
    assert table.answer == "in_play"
    api = serve(table.lines)
    due = "Any money taken for it is due back."
    for typed in ("lost", "close-lost"):
        assert f"and it was withdrawn. {due}" in visit(api, q=typed).text
    assert visit(api, q="give-up").follow("lost").rows()[0][2] == "ghost"
    (row,) = visit(api, q="ghost").rows("unplayed")
    assert row[2:4] == ["Withdraw give-up of lost", "Withdrawal"]
    assert f"its round is over. {due}" in visit(api, q="late").text
    assert "is held until its round ends" in visit(api, q="dealt").text
    assert due in visit(api.take(play_out(table).lines), q="dealt").text
    assert visit(api, "command", id="lost", table="other").status == 404
    assert api.command("lost")["state"] == "unknown"


def test_an_id_that_is_used_again_is_told_for_each_of_its_commands(serve):
    table = live_table().bet({"1": 100}, "ann", id="tx").void()
    table.bet({"1": 7}, "bob", id="tx").bet({"1": 100}).void().bet({"1": 300}, "cy", id="tx")
    bet, api = table.sent, serve(table.lines)
    bob = visit(api, q="bob")
    assert "If 0.07 EUR was taken for it, that is due back" in bob.rows("unplayed")[0][4]
    assert "Playerbob" in bob.follow("tx").text and "Playerann" in visit(api, q="tx").text
    assert "Its 3.00 EUR is staked" in visit(api, q="cy").rows("in-play")[0][4]
    cy = visit(api.take(table.void().send(bet).lines), q="cy")
    assert cy.rows("unplayed")[0][3] == "Copy"
    assert "3.00 EUR is due back" in cy.follow("Auditor's view").follow("Bet on hand 1").text


def test_a_crowd_of_staff_leaves_connections_for_the_routes(serve, monkeypatch):
    api, go, inside = serve(live_table().bet({"1": 100}).lines), threading.Event(), []

    def slow_page(visit_, _):
        with visit_.database.snapshot():
            inside.append(1)
            go.wait(60)
        return visit_.render("error", detail="")

    monkeypatch.setattr(pages, "_bets_page", slow_page)
    with ThreadPoolExecutor(20) as pool:
        crowd = [pool.submit(visit, api, "player", id="p") for _ in range(20)]
        try:
            until(lambda: len(inside) >= LIST_THREADS)
            assert [api.table()["bettors"] for _ in range(20)] == [1] * 20
            assert len(inside) == LIST_THREADS
        finally:
            go.set()
    assert [each.result().status for each in crowd] == [200] * 20
