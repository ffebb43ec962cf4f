"""A crowded round is read once, and is answered as if it were read for each request."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete

from blackjack.api import folds, queries, schema, views
from blackjack.api.database import Database, parse_url
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.story import live_table


def crowded(bettors=300, stake=100):
    table = live_table("T T T 9 T T T 8")
    for number in range(bettors):
        table.bet({"1": stake + number}, f"p{number}", id=f"bet{number}")
    return table


@pytest.fixture
def unpacked(monkeypatch):
    """The pieces that have been read."""
    pieces, unpack = [], queries.unpack
    monkeypatch.setattr(queries, "unpack", lambda piece: pieces.append(piece) or unpack(piece))
    return pieces


def test_a_kept_round_gives_the_same_answers_as_it_grows(serve, monkeypatch):
    monkeypatch.setattr(folds, "STEP_EVENTS", 7)
    played = play_record(3, {"t": "live"}, rounds=3, kind=ModernCrowd, mischief=0.3)
    api, ends = serve(), [n for n, event in enumerate(played.events, 1) if event.get("end")]
    assert len(ends) > 30
    for end in ends[::3]:
        api.take(played.lines[:end])
        screens = []
        for small in (0, 10**6):
            monkeypatch.setattr(folds, "SMALL_EVENTS_MAX", small)
            screens.append([api.table(player=player) for player in (None, "t-p1")])
        assert screens[0] == screens[1]


def test_after_the_first_bettor_nobody_reads_the_whole_round(serve, unpacked):
    table = crowded()
    round_id = table.round_id
    api = serve(table.expire().expire().lines)
    api.table(player="p0")
    assert len(unpacked) > 8
    unpacked.clear()
    assert api.table(player="p7")["last_round"]["bet"]["staked"] == 107
    assert api.get(f"/v1/rounds/{round_id}", player="p8")["bettors"] == 300
    assert api.command("bet9")["staked"] == 109
    assert len(unpacked) <= 4  # One for each request, and the command's own answer.


def test_bettors_who_ask_at_once_each_get_their_own_bet(serve, monkeypatch):
    monkeypatch.setattr(folds, "STEP_EVENTS", 20)
    api = serve(crowded().lines)
    with ThreadPoolExecutor(30) as pool:
        screens = pool.map(lambda number: api.table(player=f"p{number}"), range(0, 300, 10))
    assert [each["round"]["bet"]["staked"] for each in screens] == list(range(100, 400, 10))


def test_past_the_limit_of_memory_a_round_is_forgotten(serve, unpacked, monkeypatch):
    monkeypatch.setattr(folds, "KEPT_BYTES_MAX", 10_000)
    api = serve(crowded().lines)
    first = api.table(player="p7")
    unpacked.clear()
    assert api.table(player="p7") == first and len(unpacked) > 3


def test_a_request_with_an_older_snapshot_sees_nothing_newer(serve, new_database):
    table, url = crowded(), new_database()
    api, database = serve(table.lines, url), Database(parse_url(url))
    kept, round_id = folds.Folds(database), table.round_id
    with database.snapshot() as connection:
        older, row = views.find_round(connection, round_id)
    api.take(table.void().lines)
    assert views.one_round(database, kept, round_id, "p7").bet.payout == 107
    events = kept.of(older, row).events_for("p7", older.seq)
    assert [event["type"] for event in events] == ["window_opened", "bet_placed"]
    database.close()


def test_a_round_is_read_again_if_the_database_was_restored_and_went_on_differently(
    serve, new_database
):
    url = new_database()
    api, database = serve(crowded().lines, url), Database(parse_url(url))
    assert api.table(player="p7")["round"]["bet"]["staked"] == 107
    with database.writer.begin() as connection:
        for name in ("tables", "rules", "pieces", "rounds", "commands"):
            connection.execute(delete(getattr(schema, name)))
    api.take(crowded(stake=500).lines)
    assert api.table(player="p7")["round"]["bet"]["staked"] == 507
