"""The page for operations."""

from blackjack.api import paging
from blackjack.api.evidence import LogAddress
from blackjack.api.office import signed_log
from blackjack.common.clock import wall_time
from tests.api.office.visiting import visit
from tests.api.serving import Process, until
from tests.api.test_evidence import OTHER_KEY, hung_host, url_of  # noqa: F401
from tests.notary.signing import KEY, signed
from tests.support.forger import saved
from tests.support.story import live_table

HOUR_MS = 3_600_000


def tables_in_every_state():
    """A shoe that runs out is a fault, which halts the table."""
    story = live_table("T", max_stake=500_000, max_players=1000)
    for name in "abcdef":
        round_id = story.open(table=name, mode="single").round_id
        if name in "fc":
            story.bet({"1": 100, "2": 100}, table=name, round_id=round_id)
    story.close(table="a").bet({"1": 100}, round_id=story.events[1]["round_id"]).close()
    return story.lines


def test_halted_tables_come_first_and_each_table_is_on_one_page(serve, monkeypatch):
    monkeypatch.setattr(paging, "PAGE_ROWS", 3)
    page = first = visit(serve(tables_in_every_state()), "tables")
    rows = page.rows()
    while page.links("Next ›"):
        rows += (page := page.follow("Next ›")).rows()
    assert [" ".join(row[:2]) for row in rows] == [
        *("c Halted", "f Halted", "t Closing"),
        *("b Open", "d Open", "e Open", "a Closed"),
    ]
    assert rows[2][2:6] == ["Live", "1.00 to 5,000.00 EUR", "Round 1", "1 of 1000"]
    assert [row[0] for row in first.follow("Halted").rows()] == ["c", "f"]


def test_the_service_is_as_far_behind_as_its_slowest_partition(serve):
    api = serve()
    api.projector.share(2)
    assert "This service Catching up" in visit(api, "tables").text
    api.projector.has_read_to(wall_time() + HOUR_MS)
    assert "This service Up to date" in visit(api, "tables").text
    api.projector._share = [1]  # As another replica would.
    api.projector.has_read_to(wall_time() - 3 * HOUR_MS)
    assert "This service 3 hours behind" in visit(api, "tables").text


def test_a_process_that_follows_a_record_becomes_up_to_date(tmp_path):
    with Process(tmp_path, "--record", saved(tmp_path / "events", live_table().lines)) as api:
        until(lambda: "This service Up to date" in visit(api.ready(), "tables").text)
        assert api.logs("office_lookup")[0]["page"] == "tables"


def test_the_log_is_behind_by_the_age_of_the_first_round_that_it_lacks(serve, tmp_path):
    table = live_table()
    site = signed(tmp_path, table.void().lines)
    for hours in (5, 1):
        table.time = wall_time() - hours * HOUR_MS
        table.void()
    api = serve(table.lines, log=LogAddress(str(site.log), KEY))
    assert "The signed log 5 hours behind" in visit(api, "tables").text
    site.sign(table.lines)
    assert "The signed log Up to date" in visit(api, "tables").text


def test_a_log_that_cannot_be_read_is_never_up_to_date(serve, tmp_path, hung_host, monkeypatch):
    monkeypatch.setattr(signed_log, "SECONDS_MAX", 0.5)
    lines = live_table().void().lines
    log = signed(tmp_path, lines).log
    for address in ((log, OTHER_KEY), (tmp_path / "missing", KEY), (url_of(hung_host), KEY)):
        page = visit(serve(lines, log=LogAddress(*map(str, address))), "tables")
        assert "The signed log Could not be read" in page.text and len(page.rows()) == 1
    assert "The signed log Not known" in visit(serve(lines), "tables").text
