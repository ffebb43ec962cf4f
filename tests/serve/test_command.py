"""However `serve` ends, it ends promptly, with the right status, and says why in JSON."""

import asyncio
import socket

import pytest

from blackjack.serve.runtime.keyfile import create_key_file
from tests.support.casino import Service
from tests.support.faulty_serve import FAULTY, SECRET
from tests.support.manual import assert_documented
from tests.support.nobody import nobody  # noqa: F401
from tests.support.tools import BLACKJACK, blackjack, json_lines

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("flags", "dot_env", "words"),
    [
        (["--htp-port", "1"], "", "No such option"),
        ([], "BLACKJACK_HTTP_PORT=many", "BLACKJACK_HTTP_PORT"),
        ([], "BLACKJACK_HTTP_PORT 8000", "Line 1 of .env"),
        (["--sasl-username", "a", "--sasl-password-file", "gone"], "", "password file gone"),
        ([], "", "needs a key"),
        (["--key-file", "keys.json"], "", "nothing listens there"),
    ],
)
def test_a_failure_to_start_is_a_line_of_the_log(tmp_path, nobody, flags, dot_env, words):
    create_key_file(tmp_path / "keys.json")
    (tmp_path / ".env").write_text(dot_env)
    done = blackjack("serve", "--kafka-bootstrap", nobody, *flags, cwd=tmp_path)
    assert_documented(lines := json_lines(done.stderr))
    assert (done.returncode, done.stdout, lines[-1]["event"]) == (2, b"", "cannot_run")
    assert words in lines[-1]["detail"]


async def test_a_port_in_use_is_named_and_an_exposed_key_is_warned_of(casino):
    casino.key_file.chmod(0o644)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        service = casino.start("--http-port", taken.getsockname()[1])
        assert await service.exit_status() == 2
    exposed, failure = service.logs()
    assert "chmod 600" in exposed["detail"]
    assert "--http-port" in failure["detail"]


@pytest.mark.parametrize(
    ("fault", "last_event"),
    [("http_start", "crashed"), ("owner_raises", "crashed"), ("owner_vanishes", "cannot_run")],
)
async def test_it_never_runs_on_without_its_workers(casino, fault, last_event):
    service = casino.start(launcher=FAULTY, FAULT=fault)
    assert await service.exit_status() == 2
    assert_documented(service.logs())
    assert service.logs()[-1]["event"] == last_event
    text = service.log_file.read_text()
    assert fault == "owner_vanishes" or "no good: <masked> <masked>" in text
    assert SECRET not in text
    assert "with-a-seed" not in text


async def test_sigterm_while_it_waits_for_a_silent_broker_is_a_clean_stop(tmp_path):
    create_key_file(tmp_path / "keys.json")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(90)
        flags = [
            "--key-file",
            "keys.json",
            "--kafka-bootstrap",
            f"127.0.0.1:{silent.getsockname()[1]}",
        ]
        service = Service(BLACKJACK, flags, {}, tmp_path / "log")
        try:
            with (await asyncio.to_thread(silent.accept))[0]:
                assert await service.stop() == 0
        finally:
            service.kill()
    assert [line["event"] for line in service.logs()] == ["service_stopped"]
