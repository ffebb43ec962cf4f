"""A round's page, extract and receipt, beside a log that differs or hangs, and in a crowd."""

import asyncio
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from blackjack.api import evidence, migration
from blackjack.api.database import Database, parse_url
from blackjack.api.evidence import Busy, LogAddress, Workers
from blackjack.notary.key import SigningKey
from tests.api.serving import WAIT_SECONDS_MAX, Process, serving
from tests.audit.test_frauds import dealt_from
from tests.notary.signing import KEY, signed
from tests.reports.reporting import play_out
from tests.support.forger import rechained, saved
from tests.support.nobody import nobody  # noqa: F401
from tests.support.story import live_table, single_table

OTHER_KEY = str(SigningKey("casino.example/log", bytes(32)).verifier)


def one_round(stake=100, player="p"):
    table = live_table()
    round_id = table.round_id
    return play_out(table.bet({"1": stake}, player)), f"/v1/rounds/{round_id}"


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def standing_of(page):
    return data_of(page)["audit"]["standing"]


def refusals_on(page):
    facts = [step.get("fact", {}) for step in data_of(page)["steps"]]
    return [(f["id"], f["amount"], f["is_owed"]) for f in facts if f.get("type") == "refused"]


@pytest.fixture
def hung_host():
    """It takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=200) as listener:
        listener.settimeout(WAIT_SECONDS_MAX)
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}/log"


@pytest.mark.parametrize("rewrite", [{"stake": 200}, {"player": "q"}])
def test_a_round_that_the_log_contradicts_is_faulty_for_every_reader(serve, tmp_path, rewrite):
    (true, path), (rewritten, _) = one_round(), one_round(**rewrite)
    address = LogAddress(str(signed(tmp_path, true.lines).log), KEY)
    honest, api = serve(true.lines, log=address), serve(rewritten.lines, log=address)
    for player in ("p", "q", None):
        assert standing_of(honest.get(f"{path}/page", player=player)) == "verified"
        assert standing_of(api.get(f"{path}/page", player=player)) == "faulty"
    refusal = api.ask(f"{path}/receipt", player="p")
    assert (refusal.status_code, "another history" in refusal.text) == (503, True)


def test_a_page_says_why_the_log_was_not_checked(serve, tmp_path, nobody):
    table, path = one_round()
    log, earlier = signed(tmp_path / "a", table.lines), signed(tmp_path / "b", live_table().lines)
    for why, address in {
        "could not be read": LogAddress(f"http://{nobody}/log", KEY),
        "not signed by the key": LogAddress(str(log.log), OTHER_KEY),
        "not been signed yet": LogAddress(str(earlier.log), KEY),
    }.items():
        api = serve(table.lines, log=address)
        for player in ("p", None):
            page = api.get(f"{path}/page", player=player)
            assert (standing_of(page), why in data_of(page)["audit"]["says"]) == ("unproved", True)
            assert address.location not in page


def with_late_commands():
    table = single_table().bet({"1": 100, "2": 100})
    named = {"round_id": table.round_id}
    play_out(table).act("double", "1", id="slow", amount=100, **named)
    for _ in range(60):
        play_out(table.bet({"1": 100, "2": 100}))
    table.bet({"1": 5, "2": 7}, "q", id="others", **named)
    return table.bet({"1": 300, "2": 400}, id="slower", **named), f"/v1/rounds/{named['round_id']}"


def test_a_page_has_its_players_late_commands_however_late(serve):
    table, path = with_late_commands()
    api = serve(table.lines)
    own = [("slow", 100, True), ("slower", 700, True)]
    assert refusals_on(api.get(f"{path}/page", player="p")) == own
    assert refusals_on(api.get(f"{path}/page", player="q")) == [("others", 12, True)]
    assert refusals_on(api.get(f"{path}/page")) == []
    assert refusals_on(api.get(f"/v1/rounds/{table.round_id}/page", player="p")) == []


def make_format_1(url):
    with closing(Database(parse_url(url))) as database, database.writer.begin() as connection:
        for name in ("late_commands", "seeds", "bet_meta", "open_bets", "unplayed", "daily_totals"):
            connection.execute(text(f"DROP TABLE api_{name}"))
        connection.execute(text("ALTER TABLE api_command_ids RENAME TO api_commands"))
        connection.execute(text("UPDATE api_format SET version = 1"))


def test_late_commands_are_found_in_a_database_of_format_1(new_database, monkeypatch):
    monkeypatch.setattr(migration, "_TABLES_MAX", 1)
    (table, path), url = with_late_commands(), new_database()
    with serving(url) as api:
        page = api.take(table.lines).get(f"{path}/page", player="p")
    make_format_1(url)
    for _ in range(2):
        with serving(url) as api:
            assert refusals_on(api.get(f"{path}/page", player="p")) == refusals_on(page) != []


def page_paths(lines):
    opened = [event for event in map(json.loads, lines) if event["type"] == "round_opened"]
    return [f"/v1/rounds/{event['round_id']}/page" for event in opened]


def standings_of(api, lines):
    return [standing_of(api.get(path)) for path in page_paths(lines)]


@pytest.mark.parametrize("has_log", [False, True])
def test_a_round_that_is_dealt_from_a_revealed_seed_is_faulty(serve, tmp_path, has_log):
    lines = dealt_from(1, 2, 1, 3, 2)
    api = serve(lines, log=LogAddress(str(signed(tmp_path, lines).log), KEY) if has_log else None)
    assert standings_of(api, lines) == ["verified", "verified", "faulty", "verified", "faulty"]
    for player in ("p", None):
        assert data_of(api.get(page_paths(lines)[2], player=player))["audit"] == {
            "standing": "faulty",
            "says": "The house's seed was not secret, so the cards could be known in advance.",
            "faults": ["Another round had the same seed before this one ended."],
        }


def test_a_seed_from_another_table_is_the_later_rounds_fault_in_any_order(serve):
    late, early = dealt_from(4, 2, 5, name="late", later=9000), dealt_from(1, 2, 3, name="early")
    renamed = (line.replace(b'"round_id":"', b'"round_id":"early-') for line in early)
    early = rechained([json.loads(line) for line in renamed])
    for api in (serve(late + early), serve(early + late)):
        assert standings_of(api, late) == ["verified", "faulty", "unproved"]
        assert standing_of(api.get(page_paths(early)[1])) == "verified"
        assert "early" not in str(data_of(api.get(page_paths(late)[1], player="p")))


def test_a_seed_that_a_round_revealed_without_committing_to_it_counts_too(serve):
    events = [json.loads(line) for line in dealt_from(1, 2, 3)]
    first, second = (event for event in events if event["type"] == "round_ended")
    first["seed"] = second["seed"]
    lines = rechained(events)
    assert standings_of(serve(lines), lines) == ["faulty", "faulty", "unproved"]


def test_a_reused_seed_is_found_in_a_database_of_format_1(new_database, monkeypatch):
    monkeypatch.setattr(migration, "_EVENTS_MAX", 2)
    lines, url = dealt_from(1, 2, 1, 3, 2, 4), new_database()
    fourth_opened = [n for n, line in enumerate(lines) if b"round_opened" in line][3]
    with serving(url) as api:
        api.take(lines[: fourth_opened + 1])
    make_format_1(url)
    with serving(url) as api:
        standings = standings_of(api.take(lines), lines)
    assert standings == ["verified", "verified", "faulty", "verified", "faulty", "unproved"]


def test_an_extract_is_refused_to_a_player_and_is_whole_across_its_chunks(serve, monkeypatch):
    monkeypatch.setattr(evidence, "CHUNK_EVENTS", 3)
    table, path = one_round()
    api = serve(table.lines)
    assert api.ask(f"{path}/events", player="p").status_code == 403
    assert api.ask(f"{path}/events").content.splitlines()[1:] == table.lines[1:]


def test_anothers_reserved_table_gives_no_evidence(serve, tmp_path):
    table = single_table(player="p")
    path = f"/v1/rounds/{table.round_id}"
    lines = play_out(table.bet({"1": 100, "2": 100})).lines
    api = serve(lines, log=LogAddress(str(signed(tmp_path, lines).log), KEY))
    for part, for_its_player in {"page": 200, "receipt": 200, "events": 403}.items():
        unknown = api.ask(f"/v1/rounds/nonesuch/{part}", player="q")
        assert api.ask(f"{path}/{part}", player="q").json() == unknown.json()
        assert api.ask(f"{path}/{part}", player="p").status_code == for_its_player


def test_every_page_is_answered_while_the_logs_host_hangs(tmp_path, hung_host, monkeypatch):
    monkeypatch.setattr(evidence, "LOG_SECONDS_MAX", 0.5)
    (table, path), address = one_round(), LogAddress(url_of(hung_host), KEY)
    with serving(f"sqlite:///{tmp_path}/db", log=address) as api, ThreadPoolExecutor(50) as crowd:
        api.take(table.lines)
        pages = crowd.map(api.get, [f"{path}/page"] * 50)
        assert set(map(standing_of, pages)) == {"unproved"}
        assert api.ask(f"{path}/receipt", player="p").status_code == 503


def test_other_routes_answer_and_the_process_stops_while_the_log_hangs(tmp_path, hung_host):
    table, path = one_round()
    flags = ["--record", saved(tmp_path / "record", table.lines), "--log-key", KEY]
    flags += ["--log", url_of(hung_host), "--database", f"sqlite:///{tmp_path}/db"]
    with ThreadPoolExecutor(60) as crowd, Process(tmp_path, *flags) as api:
        api.ready()
        pages = [crowd.submit(api.ask, f"{path}/page") for _ in range(60)]
        held = [hung_host.accept()[0] for _ in range(evidence.LOG_THREADS)]
        assert api.get(path)["outcome"] == "settled"
        assert api.ask(f"{path}/events").status_code == 200
        assert not all(page.done() for page in pages)
        api.process.terminate()
        assert api.process.wait(15) == 0
    for connection in held:
        connection.close()


def test_a_page_that_takes_too_long_is_refused(serve, monkeypatch):
    monkeypatch.setattr(evidence, "ANSWER_SECONDS_MAX", 0)
    table, path = one_round()
    refusal = serve(table.lines).ask(f"{path}/page")
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")


async def test_abandoned_work_keeps_its_thread_and_a_full_queue_refuses(monkeypatch):
    monkeypatch.setattr(evidence, "WAITING_MAX", 1)
    one, release = Workers(1), threading.Event()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(one.run(release.wait), 0.05)
    waiting = asyncio.create_task(one.run(release.is_set))
    await asyncio.sleep(0.05)
    with pytest.raises(Busy):
        await one.run(int)
    release.set()
    assert await waiting is True
