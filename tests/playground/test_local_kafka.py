"""`blackjack local-kafka`, as a person runs it."""

import os
import re
import signal
import socket
import subprocess

import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from tests.support.tools import BLACKJACK, blackjack, clean_environment

pytestmark = pytest.mark.long


@pytest.mark.kafka
def test_it_prints_its_address_when_ready_and_leaves_nothing_running(tmp_path):
    port = free_port()
    command = [*BLACKJACK, "local-kafka", "--port", str(port), "--dir", str(tmp_path / "a però")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=clean_environment()) as kafka:
        try:
            address = kafka.stdout.readline().decode().strip()
            assert address == f"{LOOPBACK}:{port}"
            made = blackjack("topics", "create", "--partitions", 1, "--kafka-bootstrap", address)
            assert made.returncode == 0, made.stderr
        finally:
            kafka.terminate()
    assert kafka.returncode == 0
    socket.create_server((LOOPBACK, port)).close()


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server((LOOPBACK, 0)) as taken:
        run = blackjack("local-kafka", "--port", taken.getsockname()[1], "--dir", tmp_path)
    assert (run.returncode, b"is in use" in run.stderr) == (2, True)


@pytest.mark.kafka
def test_three_brokers_make_one_cluster_that_outlives_one_of_them(tmp_path):
    command = [*BLACKJACK, "local-kafka", "--brokers", "3", "--port", "0", "--dir", str(tmp_path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as kafka:
        try:
            address = kafka.stdout.readline().strip()
            pids = (re.match(r"Broker \d is process (\d+)", line) for line in kafka.stderr)
            first = int(next(filter(None, pids))[1])
            flags = ("--kafka-bootstrap", address)
            made = blackjack("topics", "create", "--partitions", 3, "--replicas", 3, *flags)
            assert (made.returncode, made.stderr) == (0, b"")
            os.kill(first, signal.SIGKILL)
            assert any("Broker 1 has stopped" in line for line in kafka.stderr)
            assert blackjack("dead-letters", *flags).returncode == 0
        finally:
            kafka.terminate()
    assert kafka.returncode == 0
    for port in re.findall(r":(\d+)", address):
        socket.create_server((LOOPBACK, int(port))).close()
    other = blackjack("local-kafka", "--port", 0, "--dir", tmp_path)
    assert (other.returncode, b"use --brokers 3" in other.stderr) == (2, True)
