"""The broker that the Kafka tests share. Without one they fail; they never skip."""

import os
import random

import pytest

from blackjack.playground.local_kafka import broker
from blackjack.playground.local_kafka.broker import LocalKafka
from blackjack.playground.local_kafka.container import docker_answers, kafka_container

pytest.register_assert_rewrite("tests.support")

from tests.support.brokers import Brokers  # noqa: E402  (These must follow the line above.)
from tests.support.casino import Casino  # noqa: E402

# Files that take minutes start first, so that no worker is left with one at the end.
SLOW_FIXTURES = {"own_kafka", "three_brokers"}
# These are below the ports that `up` and the demo choose for themselves.
WORKERS_PORTS = range(10_000, 20_000)


def pytest_configure(config):
    """Give each parallel worker its own ports, since a port is chosen before it is bound."""
    if worker := getattr(config, "workerinput", None):
        ports = WORKERS_PORTS[int(worker["workerid"].removeprefix("gw")) :: worker["workercount"]]
        broker._untried_ports = iter(random.sample(ports, len(ports)))


def pytest_collection_modifyitems(items):
    slow = {item.path for item in items if SLOW_FIXTURES & set(item.fixturenames)}
    items.sort(key=lambda item: item.path not in slow)
    for item in items:
        if {"bootstrap", "own_kafka", "three_brokers"} & set(item.fixturenames):
            item.add_marker("kafka")
        if {"own_kafka", "three_brokers", "browser"} & set(item.fixturenames):
            item.add_marker("long")


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    if address := os.environ.get("BLACKJACK_TEST_KAFKA"):
        yield address
    elif docker_answers():
        with kafka_container() as address:
            yield address
    else:
        with LocalKafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka.address


@pytest.fixture
def own_kafka(tmp_path):
    """A broker that the test may kill and start again."""
    kafka = LocalKafka(tmp_path / "kafka")
    kafka.start()
    yield kafka
    kafka.kill()


@pytest.fixture(scope="module")
def three_brokers(tmp_path_factory):
    with Brokers.running(tmp_path_factory.mktemp("cluster"), 3) as brokers:
        yield brokers


@pytest.fixture
async def brokers(three_brokers):
    """A cluster of three, whole again whatever the last test did to it."""
    await three_brokers.revive()
    return three_brokers


@pytest.fixture
async def casino(bootstrap, tmp_path):
    async with Casino(bootstrap, tmp_path) as casino:
        yield casino
