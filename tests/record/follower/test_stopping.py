"""SIGTERM ends a follower, whatever it waits for. Without that, each would wait for ever."""

import asyncio
import signal
import socket
import subprocess
import sys

import pytest

from blackjack.notary.key import create_signing_key
from tests.api.serving import until
from tests.notary.signing import Signed
from tests.notary.test_process import run_flags
from tests.record.follower.test_following import HALF, LINES, follower, publish
from tests.support.archives import lines_in
from tests.support.casino import Casino
from tests.support.tools import BLACKJACK, clean_environment, json_lines

pytestmark = pytest.mark.long

STUCK_STORE = """
import threading
from blackjack.common import logs, signals
from blackjack.record.follower.projection import Projection
from blackjack.record.follower.service import run_follower
from blackjack.record.follower.options import FollowerSetup
from blackjack_contracts import Connection

class Stuck(Projection):
    bookmarks = take = None

    def heads(self, tables):
        print("stuck", flush=True)
        threading.Event().wait()

signals.STOP_SECONDS_MAX = 1
logs.configure_logs()
run_follower("stuck", Stuck(), FollowerSetup(Connection("unused.invalid:1")), "-")
"""


@pytest.fixture
def start(tmp_path):
    """A process whose standard input gets some lines, and stays open."""
    started = []

    def start(command, lines):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, cwd=tmp_path, env=clean_environment(), **pipes))
        started[-1].stdin.write(b"".join(line + b"\n" for line in lines))
        started[-1].stdin.flush()
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_a_follower_whose_store_never_answers_is_ended_and_says_so(start):
    process = start([sys.executable, "-c", STUCK_STORE], LINES[:20])
    assert process.stdout.readline() == b"stuck\n"
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 2
    assert json_lines(process.stderr.read())[-1]["event"] == "stop_forced"


def test_a_follower_that_waits_on_a_pipe_stores_what_it_holds_and_ends(start, tmp_path):
    repeats = LINES[:HALF] * 20  # More than a pipe holds, so the first events have been taken.
    process = start([*BLACKJACK, "archive", "write", "-", "--to", "archive"], repeats)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 2
    assert "stopped before it had finished" in json_lines(process.stderr.read())[-1]["detail"]
    assert sorted(lines_in(tmp_path / "archive")) == sorted(LINES[:HALF])


def test_a_single_run_that_is_stopped_as_it_starts_says_so(start, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        hung.settimeout(60)
        checkpoint = f"http://127.0.0.1:{hung.getsockname()[1]}/checkpoint"
        create_signing_key(tmp_path / "key", "casino.example/log")
        flags = ("--signing-key", "key", "--log", "log", "--checkpoint", checkpoint)
        process = start([*BLACKJACK, "notary", "run", "-", *flags], [])
        with hung.accept()[0]:
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 2
    assert "stopped before it had finished" in json_lines(process.stderr.read())[-1]["detail"]


def test_an_error_ends_a_follower_whose_pipe_stays_open(start):
    process = start([*BLACKJACK, "archive", "write", "-", "--to", "archive"], [b"no event"])
    until(lambda: process.poll() is not None)
    assert process.returncode == 2


async def test_followers_stop_cleanly_beside_a_frozen_kafka(own_kafka, tmp_path):
    """A stop that took too long would be forced, with status 2."""
    async with Casino(own_kafka.address, tmp_path) as casino:
        await publish(casino, LINES[:HALF])
        services = [
            follower(casino, tmp_path / "archive"),
            casino.start("--follow", command=run_flags(Signed(tmp_path))),
            casino.start(command=["api"]),
            follower(casino, tmp_path / "with workers", jobs=2),
        ]
        for service in services:
            await service.ready()
        own_kafka.process.send_signal(signal.SIGSTOP)
        assert await asyncio.gather(*(each.stop() for each in services)) == [0, 0, 0, 0]
    for folder in ("archive", "with workers"):
        assert sorted(lines_in(tmp_path / folder)) == sorted(LINES[:HALF])
