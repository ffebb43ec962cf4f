"""The broker that the Kafka tests share. Without one they fail; they never skip."""

import os

import pytest

from blackjack.local_kafka.broker import LocalKafka
from blackjack.local_kafka.container import docker_answers, kafka_container

pytest.register_assert_rewrite("tests.support")

from tests.support.casino import Casino  # noqa: E402  (It must follow the line above.)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"bootstrap", "own_kafka"} & set(item.fixturenames):
            item.add_marker("kafka")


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


@pytest.fixture
async def casino(bootstrap, tmp_path):
    async with Casino(bootstrap, tmp_path) as casino:
        yield casino
