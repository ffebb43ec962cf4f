"""The signed log on hosts that say "not here" in their own ways, or that never finish."""

import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from blackjack.common import storage
from blackjack.common.errors import CannotRun
from blackjack.notary.signed_log.reader import SignedLog
from blackjack_contracts.receipts import NotProven
from tests.notary.signing import log_of, made_up

INDEX_PAGE = b"<!doctype html><title>Casino</title>"


def forbidden(host):
    SimpleHTTPRequestHandler.send_error(host, 403)


def not_found(host):
    SimpleHTTPRequestHandler.send_error(host, 404)


def index_page(host):
    host.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + INDEX_PAGE)


def endless(host):
    index_page(host)
    with suppress(ConnectionError):
        while True:
            host.wfile.write(bytes(65536))


def silent(host):
    host.rfile.read(1)  # Until the client gives up.


@contextmanager
def hosted(folder, for_a_missing_file):
    class Host(SimpleHTTPRequestHandler):
        def send_error(self, *_):
            for_a_missing_file(self)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def log(tmp_path):
    """Its checkpoint is older than its tiles, as it is while a copy is being published."""
    site, (older, _) = log_of(tmp_path, made_up(0, 10), made_up(10, 300))
    site.checkpoint.write_bytes(older)
    assert not (site.log / "tile/0/000.p/10").exists()
    return site.log


@pytest.mark.parametrize("answer", [not_found, forbidden, index_page, endless])
def test_an_honest_log_holds_however_its_host_answers_for_a_missing_file(log, answer):
    with hosted(log, answer) as url:
        assert list(SignedLog(url).entries()) == made_up(0, 10)
        assert list(SignedLog(url).entries_of("t", 999)) == []


@pytest.mark.parametrize(("answer", "cause"), [(forbidden, "403"), (index_page, "not this tile")])
def test_a_tile_that_can_not_be_had_proves_no_fault(log, answer, cause):
    (log / "tile/0/000").unlink()
    with hosted(log, answer) as url, pytest.raises(CannotRun, match=f"tile/0/000.*{cause}"):
        list(SignedLog(url).entries())


def test_a_tile_that_the_host_says_it_lacks_is_a_fault(log):
    (log / "tile/0/000").unlink()
    with hosted(log, not_found) as url, pytest.raises(NotProven, match="lacks tile/0/000"):
        list(SignedLog(url).entries())


@pytest.mark.parametrize("answer", [not_found, forbidden, index_page, endless])
def test_a_mistyped_address_is_no_log_and_no_fault(log, answer):
    with hosted(log, answer) as url, pytest.raises(CannotRun, match="checkpoint"):
        SignedLog(f"{url}/typo")


def test_a_host_that_hangs_is_given_up_with_the_cause(log, monkeypatch):
    monkeypatch.setattr(storage, "SILENCE_SECONDS", 0.1)
    with hosted(log, silent) as url, pytest.raises(CannotRun, match="did not answer in time"):
        SignedLog(f"{url}/typo")
