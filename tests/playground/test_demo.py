"""blackjack demo, as a person runs it."""

import asyncio
import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from rich.console import Console

from blackjack.common.settings import HTTP_PORT
from blackjack.playground.demo import checks
from blackjack.playground.demo.round_panel import draw_round
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack.playground.screen import Screen
from blackjack_contracts import Connection, parse_event
from blackjack_contracts.client import TableView
from tests.notary.signing import signed
from tests.playground.running_up import processes_with
from tests.support.casino import admin_client
from tests.support.forger import golden_lines
from tests.support.records import play_record
from tests.support.story import live_table
from tests.support.takings import audited_gains
from tests.support.tools import BLACKJACK, ROOT, blackjack, clean_environment, program

pytestmark = pytest.mark.long

NO_DOCKER = {"DOCKER_HOST": "none://"}  # Not an address, so nothing is asked.


@pytest.fixture(autouse=True)
def _evidence_is_left_in_the_tests_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("evidence")))


def assert_played(output, record, rounds):
    """The balances on the screen are the audited record's."""
    assert f"{2 * rounds} rounds replay to the same moves and payouts. The audit passed." in output
    assert len(re.findall(r"Round \d+ · commitment", output)) == 2 * rounds
    shown = re.findall(r"^  (\w+)  .* (\d+)\.(\d\d) EUR$", output, re.MULTILINE)
    gains = audited_gains(record.read_bytes().splitlines())
    assert {bot: int(euros + cents) for bot, euros, cents in shown} == {
        bot: rounds * 10_000 + gains[bot] for bot in ("Fox", "Hare", "Owl", "Elk")
    }


def test_without_kafka_it_says_so_and_plays_embedded(tmp_path):
    ran = blackjack("demo", "--record", "my record.jsonl", cwd=tmp_path, PATH="", **NO_DOCKER)
    output = ran.stdout.decode()
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert "neither was found" in output and "Embedded mode" in output
    assert f"blackjack audit verify '{tmp_path}/my record.jsonl'" in output
    assert "\x1b" not in output and " \n" not in output
    assert_played(output, tmp_path / "my record.jsonl", rounds=3)


def test_the_readme_ends_as_the_demo_does(tmp_path):
    def without_numbers(text):
        return set(re.sub(r"[+-]?\d[\d,.]*", "N", text).splitlines())

    (shown,) = re.findall(r"^…\n(.*?)```", (ROOT / "README.md").read_text(), re.S | re.M)
    output = blackjack("demo", "--embedded", "--rounds", 1, cwd=tmp_path).stdout.decode()
    assert without_numbers(shown) <= without_numbers(output)


def test_the_commands_that_it_ends_with_work_when_pasted(tmp_path):
    ran = blackjack("demo", "--embedded", "--rounds", 1, cwd=tmp_path)
    output = ran.stdout.decode()
    assert (ran.returncode, "and the payout hold." in output) == (0, True)
    receipt, audit, _, api, address = re.findall(r"^  (.+)", output.split("\nNext\n")[1], re.M)
    assert list(Path(shlex.split(receipt)[-3]).parent.rglob("*.key*")) == []
    for command in (receipt, audit):
        done = subprocess.run(command, shell=True, capture_output=True, env=clean_environment())
        assert (done.returncode, b"PASS" in done.stdout) == (0, True)
    port = free_port()
    address = address.replace(f":{HTTP_PORT}/", f":{port}/")
    settings = clean_environment(BLACKJACK_DATABASE=f"sqlite:///{tmp_path}/real.db")
    with subprocess.Popen(f"exec {api} --http-port {port}", shell=True, env=settings) as served:
        try:
            assert '"receipt": {' in once_served(address, served)
        finally:
            served.terminate()
    assert not (tmp_path / "real.db").exists()


def once_served(address, server):
    for _ in range(900):
        with suppress(httpx.HTTPError):
            return httpx.get(address, trust_env=False).raise_for_status().text
        assert server.poll() is None
        time.sleep(0.1)
    raise TimeoutError(address)


def test_a_kafka_that_cannot_be_fetched_is_explained_and_the_demo_goes_on(tmp_path):
    for name, script in {"java": "exit 1", "mvn": "echo '[ERROR] offline'; exit 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    bare = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), **NO_DOCKER}
    ran = blackjack("demo", "--rounds", 1, cwd=tmp_path, **bare)
    assert ran.returncode == 0
    for words in (b"Fetching Apache Kafka", b"[ERROR] offline", b"Embedded mode", b"audit passed"):
        assert words in ran.stdout


async def test_on_kafka_the_record_went_through_the_broker(bootstrap, tmp_path):
    arguments = ("demo", "--kafka-bootstrap", bootstrap, "--rounds", 2, "--record", "demo.jsonl")
    meant_for_another = {"BLACKJACK_SASL_USERNAME": "someone", "BLACKJACK_KEY_FILE": "missing"}
    async with admin_client(Connection(bootstrap)) as admin:
        before = set(await admin.list_topics())
        ran = await asyncio.to_thread(blackjack, *arguments, cwd=tmp_path, **meant_for_another)
        assert (ran.returncode, ran.stderr) == (0, b"")
        async with asyncio.timeout(60):
            while any(name.startswith("demo-") for name in set(await admin.list_topics()) - before):
                await asyncio.sleep(0.1)
    assert_played(ran.stdout.decode(), tmp_path / "demo.jsonl", rounds=2)
    assert "queued" in json.loads((tmp_path / "demo.jsonl").read_bytes().splitlines()[0])


@pytest.mark.kafka
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="It finds processes in /proc.")
@pytest.mark.parametrize(
    ("stop", "after", "children"),
    [(signal.SIGINT, b"Round 1", 2), (signal.SIGTERM, b"Starting Kafka", 0)],
)
def test_stopped_it_leaves_no_process_and_no_file(tmp_path, stop, after, children):
    program("java")
    mark = uuid.uuid4().hex
    with subprocess.Popen(
        [*BLACKJACK, "demo", "--rounds", "100", "--record", "demo.jsonl"],
        cwd=tmp_path,
        env=clean_environment(TMPDIR=str(tmp_path), MARK=mark, **NO_DOCKER),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as demo:
        try:
            assert any(after in line for line in demo.stdout)
            assert len(processes_with(mark)) > children
            demo.send_signal(stop)
            _, errors = demo.communicate(timeout=60)
        finally:
            demo.kill()
    assert (demo.returncode, errors) == (128 + stop, b"\nStopped. Nothing is left running.\n")
    assert processes_with(mark) == {}
    assert list(tmp_path.iterdir()) == []


STOPPED_WHILE_FORKING = """
import os, signal, subprocess, time
from blackjack.common.signals import interrupt_on_any_stop

stopped_by = interrupt_on_any_stop()
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGTERM))
try:
    subprocess.run(["true"], preexec_fn=os.getpid)
    time.sleep(5)
except KeyboardInterrupt:
    print(stopped_by())
"""


def test_a_signal_that_comes_while_a_child_is_started_is_not_lost():
    ran = subprocess.run([sys.executable, "-c", STOPPED_WHILE_FORKING], capture_output=True)
    assert (int(ran.stdout), ran.stderr) == (signal.SIGTERM, b"")


def test_on_a_terminal_the_cards_come_one_by_one(tmp_path):
    ours, theirs = pty.openpty()
    command = [*BLACKJACK, "demo", "--embedded", "--rounds", "1"]
    environment = clean_environment(TERM="xterm-256color", COLUMNS="80", TTY_COMPATIBLE="1")
    with subprocess.Popen(command, stdout=theirs, cwd=tmp_path, env=environment) as demo:
        os.close(theirs)
        drawn = b""
        with suppress(OSError):  # How Linux ends a terminal's output.
            while chunk := os.read(ours, 65536):
                drawn += chunk
    os.close(ours)
    assert demo.returncode == 0
    assert drawn.count(b"Dealer") > 12 and drawn.count(b"seed revealed") == 2


def test_a_terminal_without_unicode_gets_the_whole_demo(tmp_path):
    ran = blackjack("demo", "--embedded", "--rounds", 1, cwd=tmp_path, PYTHONIOENCODING="ascii")
    assert ran.returncode == 0
    assert b"As Kh" in ran.stdout and b"?" not in ran.stdout.replace(b"?player", b"")


@pytest.mark.parametrize(("name", "cause"), [("kept.jsonl", "exists"), ("no/x.jsonl", "No such")])
def test_a_record_that_cannot_be_written_is_refused_before_the_play(tmp_path, name, cause):
    (tmp_path / "kept.jsonl").write_text("precious")
    ran = blackjack("demo", "--record", name, cwd=tmp_path)
    assert (ran.returncode, ran.stdout) == (2, b"")
    assert cause in ran.stderr.decode()
    assert (tmp_path / "kept.jsonl").read_text() == "precious"


@pytest.mark.parametrize("port", ["not-a-port", None])
def test_a_broker_that_is_not_there_is_a_sentence_and_no_fallback(tmp_path, port):
    address = f"{LOOPBACK}:{port or free_port()}"
    ran = blackjack("demo", "--kafka-bootstrap", address, "--record", "x.jsonl", cwd=tmp_path)
    assert (ran.returncode, ran.stderr.count(b"\n")) == (2, 1)
    assert list(tmp_path.iterdir()) == []


def test_a_forged_record_or_a_wrong_balance_fails_the_finale(capsys, tmp_path):
    lines = play_record(rounds=1).lines
    assert not checks.show_audit(Screen(), lines[:8] + lines[9:], through_kafka=False)
    assert not checks.show_wallet(Screen(), lines, {"nobody": 99}, start=100)
    log = signed(tmp_path, golden_lines())
    receipt = log.receipt("roma", 1, "anna").replace(b"index ", b"index 1")
    assert not checks.show_receipt(Screen(), receipt, log.key)
    assert "passed" not in capsys.readouterr().out


@pytest.mark.parametrize("width", [80, 44])
def test_a_split_and_a_surrender_are_drawn_in_full(width):
    story = live_table("8 T T 9 8 T T T T T").bet({"1": 1000}, player="Hare").expire()
    story.act("split", "1", "Hare").act("surrender", "1a", "Hare").act("decline", "1b", "Hare")
    view = TableView.starting_at(parse_event(story.lines[0]))
    for line in story.lines[1:]:
        view.apply(parse_event(line))
    console = Console(width=width, color_system=None)
    with console.capture() as drawn:
        console.print(draw_round(view.last_round, "EUR", console))
    words = " ".join(drawn.get().replace("│", "").split())
    assert "Dealer 9♠ 10♠ 19 Hand 1a 8♠ 10♠ 18 Hare bets 10.00 surrenders -2." in words
    assert "Hand 1b 8♠ 10♠ 18 Hare splits 10.00 loses -10.00 Hand 2 10♠ 10♠ 20" in words
