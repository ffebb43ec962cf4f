"""The query service on a real port, in this process or its own, and a client for it."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from urllib.parse import quote

import httpx
import uvloop

from blackjack.api.app import http_app
from blackjack.api.database import Database, parse_url
from blackjack.api.feeds import Feeds
from blackjack.api.metrics import Metrics
from blackjack.api.privacy import FOR_ALL
from blackjack.api.projector import Projector
from blackjack.common.http_server import HttpServer
from blackjack.playground.local_kafka.broker import LOOPBACK, die_with_parent, free_port
from blackjack.record.follower.intake import Intake
from tests.support.tools import BLACKJACK, clean_environment, json_lines

WAIT_SECONDS_MAX = 90


def until(condition, seconds=WAIT_SECONDS_MAX):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def segment(id_):
    return quote(id_, safe="").replace(".", "%2E")


def last_public_seqs(events):
    return {event["table"]: event["seq"] for event in events if event["type"] in FOR_ALL}


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://{LOOPBACK}:{port}"
        self.http = httpx.Client(
            base_url=self.url, trust_env=False, verify=False, timeout=WAIT_SECONDS_MAX
        )

    def ask(self, path, **parameters):
        return self.http.get(path, params=_given(parameters) or None)

    def get(self, path, **parameters):
        response = self.ask(path, **parameters)
        assert response.status_code == 200, response.text
        is_json = response.headers["content-type"] == "application/json"
        return response.json() if is_json else response.text

    def table(self, table="t", **parameters):
        return self.get(f"/v1/tables/{segment(table)}", **parameters)

    def command(self, id_, table="t"):
        return self.get("/v1/commands", table=table, id=id_)

    def every(self, name, **parameters):
        """All pages of the `tables`, the `rounds` or the `commands`."""
        page = self.get(f"/v1/{name}", **parameters)
        rows = page[name]
        while page["next"]:
            page = self.get(page["next"])
            rows += page[name]
        return rows

    @contextmanager
    def stream(self, table="t", last_event_id=None, **parameters):
        headers = _given({"Last-Event-ID": None if last_event_id is None else str(last_event_id)})
        path, query = f"/v1/streams/{segment(table)}", _given(parameters)
        with self.http.stream("GET", path, params=query, headers=headers) as response:
            assert response.status_code == 200, response.read()
            assert response.headers["content-type"].startswith("text/event-stream")
            yield Stream(response)

    def all_answers(self, events):
        """About these events, to hold two services against each other."""
        settled = [event for event in events if event["type"] == "player_settled"]
        players = sorted({event["player"] for event in settled})
        pairs = sorted({pair for event in settled for pair in event.get("meta", {}).items()})
        ended = [event["round_id"] for event in events if event["type"] == "round_ended"]
        return {
            "lobby": (lobby := self.every("tables")),
            "screens": [self.table(each["table"], player=f"{each['table']}-p0") for each in lobby],
            "rounds": self.every("rounds"),
            "histories": [self.every("rounds", player=player) for player in players],
            "events": [self.get(f"/v1/rounds/{round_id}/events") for round_id in ended],
            "bets": [self.command(each["lines"][-1]["ref"], each["table"]) for each in settled],
            "by id": [self.get("/v1/commands", id=each["lines"][0]["ref"]) for each in settled],
            "by meta": [self.every("rounds", meta=f"{key}:{value}") for key, value in pairs],
        }


class Stream:
    def __init__(self, response):
        self.lines, self.last_id = _lines(response.iter_bytes()), None

    def __iter__(self):
        for line in self.lines:
            if line.startswith(b"id: "):
                self.last_id = int(line[4:])
            elif line.startswith(b"data: "):
                event = json.loads(line[6:])
                assert event["seq"] == self.last_id
                yield event

    def up_to(self, seq):
        events = []
        for event in self:
            events.append(event)
            if event["seq"] >= seq:
                return events
        raise AssertionError(f"the stream ended before seq {seq}")


def _lines(chunks):
    """httpx's own would split at U+2028 too, which a browser does not."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


def _given(parameters):
    return {name: value for name, value in parameters.items() if value is not None}


class Served(Client):
    def __init__(self, port, database, projector, metrics):
        super().__init__(port)
        self.database, self.projector, self.metrics = database, projector, metrics

    def take(self, lines):
        """As a follower would feed them, so repeats are skipped."""
        Intake(self.projector).take(enumerate(lines, 1))
        return self

    def metric(self, name):
        samples = (
            s for each in self.metrics.collectors for s in next(iter(each.collect())).samples
        )
        return sum(sample.value for sample in samples if sample.name == f"blackjack_api_{name}")


@contextmanager
def serving(url, tokens=None, log=None, port=0):
    database, metrics = Database(parse_url(url)), Metrics()
    database.prepare()
    feeds = Feeds(database, metrics)
    server = HttpServer(http_app(database, feeds, log, tokens, metrics), LOOPBACK, port)
    thread = threading.Thread(target=uvloop.run, args=[server.serve_until_stopped()], daemon=True)
    thread.start()
    api = Served(server.port, database, Projector(database, feeds), metrics)
    with closing(database), closing(api.http):
        try:
            until(lambda: server.started)
            yield api
        finally:
            api.projector.finish()
            server.should_exit = True
            thread.join()


class Process(Client):
    """One `blackjack api`."""

    def __init__(self, folder, *flags, launcher=BLACKJACK, **environment):
        super().__init__(free_port())
        self.log_file = folder / f"api-{self.port}.log"
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*launcher, "api", "--http-port", str(self.port), *map(str, flags)],
                stderr=log,
                cwd=folder,
                env=clean_environment(**environment),
                preexec_fn=die_with_parent,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def logs(self, event=None):
        lines = json_lines(self.log_file.read_bytes().rpartition(b"\n")[0])
        return [line for line in lines if event in (None, line["event"])]

    def status_of(self, path):
        assert self.process.poll() is None, self.log_file.read_text()
        try:
            return self.ask(path).status_code
        except httpx.TransportError:
            return None

    def ready(self, seconds=WAIT_SECONDS_MAX):
        until(lambda: self.status_of("/health/ready") == 200, seconds)
        return self

    def until_it_has(self, events):
        def has(table, seq):
            answer = self.ask("/v1/commands", table=table, id="any")
            return answer.status_code == 200 and answer.json()["read_to"]["seq"] >= seq

        until(lambda: self.status_of("/health/live"))
        for head in {event["table"]: event["seq"] for event in events}.items():
            until(lambda head=head: self.status_of("/health/live") and has(*head))
        return self
