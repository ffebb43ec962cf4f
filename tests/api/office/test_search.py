"""The search box, and the pages of a player, a pair of `meta`, a command and a round."""

import pytest

from blackjack.api import paging
from blackjack.api.evidence import LogAddress
from blackjack.api.office import pages
from blackjack.common.amounts import format_money
from tests.api.office.visiting import visit
from tests.api.test_evidence import one_round
from tests.api.test_http import IDS
from tests.api.test_searches import PLAYED, SETTLED, tables_with_one_id
from tests.audit.test_frauds import dealt_from
from tests.notary.signing import KEY, signed
from tests.support.story import live_table, single_table


def test_one_box_finds_each_kind_of_id(serve):
    table = live_table()
    round_id = table.round_id
    api = serve(table.bet({"1": 100}, "ann", id="tx-1", meta={"ticket": "T 7"}).void().lines)
    for typed, page in [
        ("ann", "player"),
        (" ann\t", "player"),
        (round_id, "round"),
        ("t", "table"),
        ("tx-1", "command"),
        ("close-tx-1", "command"),
        ("ticket:T 7", "meta"),
        ("Ticket: T 7", "meta"),
    ]:
        found = visit(api, q=typed)
        assert (found.status, found.path) == (200, f"/office/{page}"), typed


def test_a_player_is_found_whatever_became_of_their_only_bet(serve):
    table = live_table().bet({"1": 100}, "open").bet({"1": 1}, "refused")
    table.bet({"1": 100}, "late", round_id="gone").bet({"1": 100}, "left", id="bet")
    api = serve(table.cancel("bet", "left").lines)
    assert visit(api, q="open").rows("in-play")[0][3] == "In play"
    states = [visit(api, q=each).rows("unplayed")[0][3] for each in ("refused", "late", "left")]
    assert states == ["Refused", "Late", "Taken back"]


def test_a_search_that_finds_nothing_says_what_it_looked_for(serve):
    text = visit(serve(live_table().lines), q="ticket:9").text
    assert "Nothing found for “ticket:9”" in text and "reference ticket:9" in text
    assert all(f"A {kind} " in text for kind in ("player", "round", "table", "command"))


def test_a_search_for_spaces_alone_lists_the_latest_rounds(serve):
    assert len(visit(serve(live_table().bet({"1": 100}).void().lines), q="  ").rows()) == 1


def test_an_id_of_two_kinds_offers_both(serve):
    found = visit(serve(live_table().bet({"1": 100}, "t").lines), q="t")
    assert [found.follow("t", index).path for index in (0, 1)] == [
        "/office/player",
        "/office/table",
    ]


def test_an_id_of_several_tables_lists_them(serve, monkeypatch):
    monkeypatch.setattr(pages, "COMMANDS_MAX", 2)
    first = visit(serve(tables_with_one_id({"a": "ann", "b": "bob", "c": "cy"})), q="same")
    rows = first.rows() + first.follow("Next ›").rows()
    assert [row[1:3] for row in rows] == [["a", "ann"], ["b", "bob"], ["c", "cy"]]


def test_any_id_is_found_and_its_links_lead_on(serve):
    table = live_table()
    for id_ in IDS:
        table.bet({"1": 100}, id_, id=f"of{id_}")
    api = serve(table.void().lines)
    for id_ in IDS:
        player = visit(api, q=id_)
        assert player.path == "/office/player" and len(player.rows()) == 1
        assert player.follow("Player's page").status == 200
        assert "is due back" in visit(api, q=f"of{id_}").text


def test_a_players_page_has_every_round_and_totals_for_each_currency(serve, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 5)
    own = [each for each in SETTLED if each["player"] == "roma-p1"][::-1]
    page = first = visit(serve(PLAYED.lines), q="roma-p1")
    rows = page.rows()
    while older := [link for link in page.links("Older ›") if link.endswith("#cursor")]:
        rows += (page := page.follow("Older ›", page.links("Older ›").index(older[0]))).rows()
    money = [[format_money(e[n], e["currency"]) for n in ("staked", "payout")] for e in own]
    assert [row[3:5] for row in rows] == money and len(rows) > 5
    for currency in ("EUR", "JPY"):
        some = [e for e in own if e["currency"] == currency and e["lines"][0]["outcome"] != "void"]
        staked, paid = (
            format_money(sum(e[n] for e in some), currency) for n in ("staked", "payout")
        )
        assert f"Staked{staked} Paid out{paid}" in first.text


def test_dates_are_read_and_times_shown_in_the_time_zone(serve):
    table = live_table()
    table.time = 1_772_407_800_000  # 2026-03-01 at 23:30 in UTC.
    api = serve(table.bet({"1": 100}).void().bet({"1": 1}).lines)

    def times(day, zone):
        page = visit(api, q="p", zone=zone, to=day, **{"from": day})
        assert ("called off, with 1.00 EUR due back" in page.text) == bool(page.rows())
        return [row[0] for row in page.rows() + page.rows("unplayed")]

    assert times("2026-03-01", "") == ["2026-03-01 23:30:00"] * 2
    assert times("2026-03-02", "europe/rome") == ["2026-03-02 00:30:00"] * 2
    assert times("2026-03-01", "Europe/Rome") == times("2026-03-02", "") == []
    nothing = visit(api, q="p", to="2026-02-28").text
    assert "No round with a bet by p ended up to 2026-02-28 (UTC)" in nothing


def test_bad_input_gets_a_page_that_names_the_cause(serve):
    api = serve(live_table().lines)
    for page, parameters, status, cause in [
        ("", {"zone": "../../etc/passwd"}, 400, "not a time zone"),
        ("", {"q": "t", "from": "03/01/2026"}, 400, "from: it must be a day"),
        ("", {"to": "9999-12-31"}, 400, "in 1970 to 9998"),
        ("", {"to": "2026-03-01T20:00:00 01:00"}, 400, "write + as %2B"),
        ("command", {"id": "c1", "table": "t", "seq": 2}, 404, "No command"),
        ("command", {"id": "c1", "table": "t", "seq": 99}, 404, "No command"),
        ("", {"cursor": "é"}, 400, "cursor"),
        ("", {"q": "x" * 9000}, 414, "too long"),
        ("tables", {"cursor": paging.cursor_of(["shut", "t"])}, 400, "cursor"),
        ("player", {}, 400, "id: "),
        ("player-page", {"round": "r", "player": ""}, 400, "player: "),
        ("round", {"id": "other"}, 404, "No round"),
        ("command", {"id": "other", "table": "t"}, 404, "No command"),
        ("a/b", {}, 404, "no such page"),
    ]:
        answer = visit(api, page, **parameters)
        assert (answer.status, cause in answer.text) == (status, True), answer.text


def test_the_links_of_an_errors_page_drop_a_mistyped_zone(serve):
    api = serve(live_table().lines)
    assert 'href="./tables"' in visit(api, zone="Mars").response.text
    assert 'href="./tables?zone=CET"' in visit(api, zone="CET", to="never").response.text


def test_a_commands_page_says_what_became_of_its_money(serve):
    table = single_table("5 T 9 6 7 T 9", currencies={"JPY": {"min_stake": 100, "max_stake": 900}})
    bet = table.bet({"1": 500, "2": 300}, id="bet", currency="JPY").sent
    table.act("double", "1", id="wrong", amount=7).act("double", "1", id="more")
    double, api = table.sent, serve(table.lines)
    assert "In play Its 500 JPY is staked on a round that is not over." in visit(api, q="more").text
    table.act("stand", "2", id="stand").send(bet).send(double | {"id": "slow"})
    table.bet({"1": 100, "2": 100}, id="void").void()
    api.take(table.lines)
    for id_, sentence in {
        "bet": "It staked 800 JPY, and 1,000 JPY is due to the player: the stake, and a win of 200",
        "wrong": "takes another amount. If 7 JPY was taken for it, that is due back.",
        "slow": "no longer open. If 500 JPY was taken for it, that is due back.",
        "stand": "The table accepted it. It brought no money.",
        "void": "Its round was called off, so 2.00 EUR is due back.",
    }.items():
        assert sentence in visit(api, q=id_).text


def test_a_late_copy_of_a_bet_that_was_played_is_never_due_back(serve):
    table = live_table()
    bet = table.bet({"1": 100}).sent
    (row,) = visit(serve(table.void().send(bet).lines), q="p").rows("unplayed")
    assert row[3:] == ["Copy", "This id has another answer, and that one counts."]


def test_money_past_a_quota_is_held_until_the_round_ends(serve):
    table = live_table().bet({"1": 100})
    while table.answer != "command_stale":
        table.bet({"1": 200})
    id_, api = table.sent["id"], serve(table.lines)
    assert "2.00 EUR is held until the round ends" in visit(api, q=id_).text
    assert "that is due back" in visit(api.take(table.void().lines), q=id_).text


def test_only_the_auditors_view_has_the_other_bettors(serve, tmp_path):
    table = live_table().bet({"1": 100}, "ann").bet({"1": 4321}, "neighbour")
    path = f"/v1/rounds/{table.round_id}"
    lines = table.void().bet({"1": 100}, "latecomer", round_id=path.rpartition("/")[2]).lines
    api = serve(lines, log=LogAddress(str(signed(tmp_path, lines).log), KEY))
    player = visit(api, q="ann")
    audit = player.follow("Auditor's view")
    assert "staff only" in audit.text and "43.21 EUR" in audit.text
    assert [row[0] for row in audit.rows("players")] == ["ann", "neighbour", "latecomer"]
    for label, part in (("Player's page", "page"), ("Receipt", "receipt")):
        handed = player.follow(label).response
        assert handed.text == api.get(f"{path}/{part}", player="ann")
        assert "neighbour" not in handed.text and "/office" not in handed.text
    assert 'filename="receipt-for-ann-round-' in handed.headers["content-disposition"]
    assert 'lang="it"' in audit.follow("IT").response.text


def checks_on(page):
    labels = {"Holds": "holds", "Fails": "fails", "Not checked": "unknown"}
    names = ("Play", "Fresh seed", "Signed log")
    return [
        said for name in names for label, said in labels.items() if f"{name} {label}" in page.text
    ]


@pytest.mark.parametrize(
    ("logged", "standing"), [(100, "holds"), (200, "fails"), (None, "unknown")]
)
def test_the_auditors_view_says_how_the_round_stands_in_the_log(serve, tmp_path, logged, standing):
    table, path = one_round()
    log = signed(tmp_path, one_round(logged)[0].lines).log if logged else tmp_path / "missing"
    api = serve(table.lines, log=LogAddress(str(log), KEY))
    assert checks_on(visit(api, q=path.rpartition("/")[2])) == ["holds", "holds", standing]


def test_the_auditors_view_shows_a_reused_seed_and_an_open_round(serve):
    api = serve(dealt_from(1, 1, 2))
    assert checks_on(visit(api).follow("Auditor's view")) == ["holds", "fails", "unknown"]
    assert checks_on(visit(api, "tables").follow("Round 3")) == ["unknown", "holds", "unknown"]
