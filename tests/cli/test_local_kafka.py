"""`blackjack local-kafka`, as a person runs it."""

import socket
import subprocess

import pytest

from blackjack.local_kafka.broker import LOOPBACK, free_port
from tests.support.tools import BLACKJACK, blackjack, clean_environment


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
