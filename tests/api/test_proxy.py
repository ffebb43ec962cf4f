"""The manual's own examples, through a real nginx under a path prefix, and in a real browser."""

import re
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from blackjack.api import feeds, streams
from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from tests.api.serving import Client, Stream, segment, serving, until
from tests.support.browser import browser  # noqa: F401
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.tools import program

pytestmark = pytest.mark.long

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()
USUAL = "location /blackjack/ { proxy_pass http://127.0.0.1:8000/; }"
IDS = ["a/b", "a//b", "roma", "x/../roma", "/roma", "..", "a b?c#d%2F"]


def example(language):
    (text,) = re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    return text


@contextmanager
def nginx(folder, location, upstream_port):
    port, location = free_port(), location.replace(":8000", f":{upstream_port}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log access.log;"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen {LOOPBACK}:{port}; {location}"
        + "location = / { default_type text/html; return 200 '<title>A table</title>'; } } }"
    )

    def is_listening():
        assert process.poll() is None, (folder / "error.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    process, client = subprocess.Popen(command, preexec_fn=die_with_parent), Client(port)
    with process, closing(client.http):
        try:
            until(is_listening)
            yield client
        finally:
            process.kill()


@pytest.fixture
def api(tmp_path):
    with serving(f"sqlite:///{tmp_path}/api.db") as served:
        yield served.take(play_record(modes=dict.fromkeys(IDS, "live"), rounds=0).lines)


def first_event(proxy, path, **parameters):
    with proxy.http.stream("GET", path, params=parameters | {"after": 0}) as response:
        return next(iter(Stream(response)))


def test_behind_the_manuals_nginx_next_and_ids_in_the_path_are_right(api, tmp_path):
    with nginx(tmp_path, example("nginx"), api.port) as proxy:
        page = proxy.get("/blackjack/v1/tables", limit=4)
        listed = page["tables"] + proxy.get(page["next"])["tables"]
        assert [each["table"] for each in listed] == sorted(IDS)
        assert proxy.get("/blackjack/openapi.json")["servers"] == [{"url": "/blackjack"}]
        for table in IDS:
            assert proxy.get(f"/blackjack/v1/tables/{segment(table)}")["table"] == table
            assert first_event(proxy, f"/blackjack/v1/streams/{segment(table)}")["table"] == table


def test_behind_any_nginx_cursors_and_ids_in_the_query_are_right(api, tmp_path):
    with nginx(tmp_path, USUAL, api.port) as proxy:
        page = proxy.get("/blackjack/v1/tables", limit=4)
        last = proxy.get("/blackjack/v1/tables", cursor=page["next_cursor"])
        assert [each["table"] for each in page["tables"] + last["tables"]] == sorted(IDS)
        assert proxy.get("/blackjack" + page["next"]) == last and last["next_cursor"] is None
        for table in IDS:
            assert proxy.get("/blackjack/v1/screen", table=table)["table"] == table
            assert first_event(proxy, "/blackjack/v1/stream", table=table)["table"] == table


def test_the_manuals_page_outlives_a_502_a_503_and_a_database_that_lost_events(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setattr(streams, "AHEAD_SECONDS_MAX", 0.2)
    table, port = live_table(), free_port()

    def start(name):
        return service.enter_context(serving(f"sqlite:///{tmp_path}/{name}.db", port=port))

    def until_nginx_has_answered(route, status):
        until(
            lambda: re.search(f'/v1/{route}[^"]*" {status}', (tmp_path / "access.log").read_text())
        )

    def until_it_has_seen(count):
        page.wait_for_function(f"seen.length >= {count}", timeout=90_000)

    with nginx(tmp_path, example("nginx"), port) as proxy, ExitStack() as service:
        page = browser.new_page()
        page.goto(proxy.url)
        page.add_script_tag(content=example("js"))
        page.add_script_tag(
            content="""const seen = [];
            const draw = (screen) => seen.push(`screen ${screen.seq}`);
            follow("/blackjack", "t", draw, (event) => seen.push(event.seq));"""
        )
        until_nginx_has_answered("screen", 502)
        api = start("first").take(table.lines)
        until_it_has_seen(1)
        api.take(table.void().lines)
        until_it_has_seen(3)

        service.close()
        until_nginx_has_answered("stream", 502)
        with monkeypatch.context() as full:
            full.setattr(feeds, "STREAMS_MAX", 0)
            start("first").take(table.void().lines)
            until_nginx_has_answered("stream", 503)
        until_it_has_seen(5)

        service.close()
        api = start("restored").take(table.lines[:2])
        until_it_has_seen(6)
        api.take(table.lines[:4])
        until_it_has_seen(8)
        assert page.evaluate("seen") == ["screen 2", 3, 4, 5, 6, "screen 2", 3, 4]
