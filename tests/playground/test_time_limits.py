"""A program that the playground starts, and that hangs, is given up on."""

import os

import pytest

from blackjack.common.errors import CannotRun
from blackjack.playground import parts
from blackjack.playground.local_kafka import broker, jars


@pytest.fixture
def _java_and_maven_hang(monkeypatch, tmp_path):
    for name in ("java", "mvn"):
        (tmp_path / name).write_text("#!/bin/sh\nexec sleep 60\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.usefixtures("_java_and_maven_hang")
def test_maven(monkeypatch):
    monkeypatch.setattr(jars, "FETCH_SECONDS_MAX", 0.1)
    with pytest.raises(CannotRun, match=r"it took over 0\.1 seconds"):
        jars.fetch_jars(lambda _: None)
    assert not jars.jars_folder().exists()


@pytest.mark.usefixtures("_java_and_maven_hang")
def test_kafkas_storage_tool(monkeypatch, tmp_path):
    monkeypatch.setattr(broker, "START_SECONDS_MAX", 0.1)
    jars.jars_folder().mkdir(parents=True)
    kafka = broker.LocalKafka(tmp_path / "kafka")
    with pytest.raises(CannotRun, match="could not prepare its folder"):
        kafka.start()
    assert not kafka.is_running


def test_a_command_of_the_demo(monkeypatch, tmp_path):
    monkeypatch.setattr(parts, "PATIENCE_SECONDS", 0.001)  # Python takes longer to start.
    with pytest.raises(CannotRun, match="'blackjack keys' took over"):
        parts.output_of(tmp_path, "keys", "--help")
