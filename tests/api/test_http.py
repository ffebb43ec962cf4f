"""Tokens, ids, bad parameters and the OpenAPI document."""

import asyncio
import json
import subprocess
import sys
from random import Random

import pytest

from blackjack.api.guard import Tokens
from blackjack.api.routes import router
from blackjack.api.streams import EventStream
from blackjack.common.errors import CannotRun
from tests.api.serving import last_public_seqs
from tests.support.records import play_record
from tests.support.saving import every_way
from tests.support.story import live_table
from tests.support.tools import clean_environment

WIDE = "".join(chr(Random(n).randrange(0x10000, 0x10FFFF)) for n in range(125))
IDS = [
    "a/b",
    "/",
    "a\0b",
    "a",
    "a\n",
    "\r\nid: 9",
    "..",
    "%2F?x=#+ &",
    "'; --",
    "A",
    "é\u2028",
    WIDE,
]
IDS += ["\1" * 125]


def test_any_id_is_stored_and_found(serve):
    played = play_record(modes=dict.fromkeys(IDS, "single"), rounds=1)
    api, last = serve(played.lines), last_public_seqs(played.events)
    assert [each["table"] for each in api.every("tables", limit=1)] == sorted(IDS)
    assert len(api.every("rounds", limit=1)) == len(IDS)
    for table in IDS:
        player = f"{table}-p0"
        assert api.table(table, player=player)["last_round"]["bet"]["player"] == player
        assert [each["table"] for each in api.every("rounds", player=player, table=table)] == [
            table
        ]
        with api.stream(table, 0, player=player) as stream:
            assert {event["table"] for event in stream.up_to(last[table])} == {table}
    story = live_table()
    for id_ in IDS:
        story.bet({"1": 100}, id_, id=id_, client_seed=id_)
    api.take(story.lines)
    assert [api.command(id_)["player"] for id_ in IDS] == IDS


def test_a_bad_request_gets_a_problem_that_names_the_parameter(serve):
    api = serve(live_table().lines)
    for path, status, parameter in [
        ("/v1/tables?limit=501", 400, "limit"),
        ("/v1/rounds?limit=0", 400, "limit"),
        ("/v1/tables?status=shut", 400, "status"),
        ("/v1/tables?cursor=é", 400, "cursor"),
        ("/v1/rounds?cursor=InQi", 400, "cursor"),
        ("/v1/rounds?player=", 400, "player"),
        ("/v1/rounds?palyer=ann", 400, "palyer"),
        ("/v1/tables/t?player=ann&player=bob", 400, "player"),
        ("/v1/tables/" + "x" * 129, 400, "table"),
        ("/v1/streams/t?after=" + "9" * 30, 400, "after"),
        ("/v1/commands?table=t", 400, "id"),
        ("/v1/rounds?from=yesterday", 400, "from"),
        ("/v1/rounds?to=2026-03-01T12:00:00+01:00", 400, "to"),
        ("/v1/rounds?from=2026-03-02&to=2026-03-01", 400, "to"),
        ("/v1/rounds?meta=ticket", 400, "meta"),
        ("/v1/rounds?meta=ticket:1&player=ann", 403, "meta"),
        ("/v1/tables/other", 404, "table"),
        ("/v1/streams/other", 404, "table"),
        ("/v1/rounds/%00%FF/page", 404, "round_id"),
        ("/v1/nothing", 404, None),
    ]:
        response = api.ask(path)
        assert response.headers["content-type"] == "application/problem+json"
        problem = response.json()
        assert (response.status_code, problem["status"]) == (status, status), path
        assert problem.get("parameter") == parameter
    resumed = api.http.get("/v1/streams/t", headers={"Last-Event-ID": "x"})
    assert resumed.json()["parameter"] == "Last-Event-ID"
    assert api.http.post("/v1/tables").status_code == 405


def test_no_token_no_data(serve, tmp_path):
    (file := tmp_path / "tokens").write_text("old-token\n\nnew-token\n")
    table = live_table()
    api = serve(table.lines, tokens=Tokens(file))
    for route in router.routes:
        path = route.path_format.format(table="t", round_id=table.round_id)
        for given in (None, "Bearer", "Bearer old", "Basic old-token", "old-token", b"Bearer \xff"):
            response = api.http.get(path, headers={"Authorization": given} if given else {})
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    for given in ("Bearer old-token", "bearer  new-token"):
        assert api.http.get("/v1/tables", headers={"Authorization": given}).status_code == 200
    assert api.get("/openapi.json")["security"] == [{"token": []}]


def test_without_a_token_only_loopback_names_are_answered(serve):
    api = serve()

    def statuses(host):
        paths = ("/v1/tables", "/", "/openapi.json")
        return {api.http.get(path, headers={"Host": host}).status_code for path in paths}

    for host in ("localhost", "LocalHost:8000", "localhost.", "127.0.0.1:80", "[::1]:8000"):
        assert statuses(host) == {200}, host
    for host in ("a.example", "localhost.a.example", "127.0.0.1.a.example:80", "10.0.0.1", ""):
        assert statuses(host) == {421}, host


def test_with_a_token_any_name_is_answered(serve, tmp_path):
    (file := tmp_path / "tokens").write_text("token\n")
    headers = {"Host": "api.example", "Authorization": "Bearer token"}
    assert serve(tokens=Tokens(file)).http.get("/v1/tables", headers=headers).status_code == 200


def test_every_integer_of_the_openapi_document_has_64_bits(serve):
    objects = []
    json.loads(serve().ask("/openapi.json").text, object_hook=objects.append)
    integers = [each for each in objects if each.get("type") == "integer"]
    assert len(integers) > 30
    assert {each.get("format") for each in integers} == {"int64"}


def test_a_forwarded_prefix_can_name_no_other_host(serve):
    api = serve(live_table().void().void().lines)
    for prefix in ("//a.example", "https://a.example", "/\\a.example", "/a/..", "/a?b"):
        response = api.http.get("/v1/rounds?limit=1", headers={"X-Forwarded-Prefix": prefix})
        assert (response.status_code, response.json()["parameter"]) == (400, "X-Forwarded-Prefix")


@every_way
def test_a_token_file_may_be_saved_in_any_way(tmp_path, save):
    (file := tmp_path / "tokens").write_bytes(save("one\ntwo \n"))
    allowed = [Tokens(file).allow(b"Bearer " + each) for each in (b"one", b"two", b"", b"onetwo")]
    assert allowed == [True, True, False, False]


def test_a_token_that_is_commented_out_opens_nothing(tmp_path):
    (file := tmp_path / "tokens").write_text("# The gateways\n#old\nnew\n")
    allowed = [Tokens(file).allow(b"Bearer " + each) for each in (b"#old", b"old", b"new")]
    assert allowed == [False, False, True]


@pytest.mark.parametrize(("text", "cause"), [("\n", "is empty"), ("a\nmy secret\n", "Line 2")])
def test_a_bad_token_file_is_refused_and_not_quoted(tmp_path, text, cause):
    (file := tmp_path / "tokens").write_text(text)
    with pytest.raises(CannotRun, match=cause) as raised:
        Tokens(file)
    assert "my secret" not in str(raised.value)


def test_the_reference_page_has_every_route_and_loads_nothing(serve):
    response = serve().ask("/")
    assert all(f"GET {route.path_format}<" in response.text for route in router.routes)
    assert " src=" not in response.text and "//" not in response.text
    assert response.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.long
def test_schemathesis_finds_nothing(serve, tmp_path, monkeypatch):
    async def hang_up_soon(stream, _):  # It would read a stream for ever.
        await asyncio.sleep(0.02)
        stream._reader.is_over.set()

    monkeypatch.setattr(EventStream, "_await_hang_up", hang_up_soon)
    played = play_record(modes={"the-live-table": "live"}, rounds=2)
    api = serve(played.lines)
    known = {"round_id": played.events[1]["round_id"], "table": "the-live-table"}
    (tmp_path / "schemathesis.toml").write_text(
        "".join(f'[dictionaries.{name}]\nvalues = ["{id_}"]\n' for name, id_ in known.items())
        + "[parameters]\n"
        + "".join(f'{name} = {{ dictionary = "{name}", probability = 0.6 }}\n' for name in known)
    )
    flags = ["--seed=1", "--max-examples=25", "--phases=coverage,fuzzing", "--request-timeout=60"]
    flags += ["--suppress-health-check=all"]
    flags += ["--exclude-checks=positive_data_acceptance"]  # Not every string is a cursor.
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{api.url}/openapi.json", *flags],
        cwd=tmp_path,
        env=clean_environment(NO_PROXY="*"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert api.metric("requests_total") > 25 * len(router.routes)
