"""The ports that the local Kafka, the demo and the tests start their servers on."""

import socket

import pytest

from blackjack.common.errors import CannotRun
from blackjack.playground.local_kafka.broker import LOOPBACK, free_port


def test_none_comes_twice_and_none_can_go_to_an_outgoing_connection():
    ports = {free_port() for _ in range(1000)}
    assert len(ports) == 1000
    assert max(ports) < 32_768  # Where Linux's ephemeral ports begin. Other systems' begin later.


def test_one_in_use_is_passed_over(monkeypatch):
    taken, free = free_port(), free_port()
    monkeypatch.setattr(
        "blackjack.playground.local_kafka.broker._untried_ports", iter([taken, free, taken])
    )
    with socket.create_server((LOOPBACK, taken)):
        assert free_port() == free
        with pytest.raises(CannotRun, match="No port from 20000 to 32767 is free"):
            free_port()
