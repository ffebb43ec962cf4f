"""A record reads the same from whatever a sink has left."""

import bz2
import gzip
import lzma
import os
import socket
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from zipfile import ZipFile

import cramjam
import pytest

from blackjack.common.errors import CannotRun
from blackjack.common.storage import locate, read_start
from blackjack.record.source import EventSource
from blackjack_contracts import Connection
from tests.support.archives import archived, commands_end, saved
from tests.support.records import play_record

LINES = play_record().lines
WHOLE = b"".join(line + b"\n" for line in LINES)
CODECS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": cramjam.zstd}


def source(*names, archive=None):
    return EventSource(list(map(str, names)), Connection(), archive=archive and str(archive))


def read(*names, archive=None):
    with source(*names, archive=archive) as record:
        return [line for _, line in record.lines()]


class SayingGzip(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Encoding", "gzip")
        super().end_headers()


class FallingSilent(SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        outputfile.write(source.read(1000))
        self.rfile.read(1)  # Until the client hangs up.


class Ipv6Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6


@contextmanager
def serving(folder, handler=SimpleHTTPRequestHandler, host="127.0.0.1"):
    kind, shown = (Ipv6Server, f"[{host}]") if ":" in host else (ThreadingHTTPServer, host)
    try:
        server = kind((host, 0), partial(handler, directory=folder))
    except OSError:
        pytest.skip(f"This machine has no address {host}.")
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://{shown}:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def without_a_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def site(tmp_path):
    with serving(tmp_path) as url:
        yield url


@pytest.mark.parametrize("suffix", CODECS)
def test_a_compressed_file_is_read_and_one_that_is_cut_is_an_error(tmp_path, suffix):
    path, packed = tmp_path / f"events[1].jsonl.{suffix}", bytes(CODECS[suffix].compress(WHOLE))
    path.write_bytes(packed)
    assert read(path) == LINES
    path.write_bytes(packed[:-20])
    with pytest.raises(CannotRun, match=f"Can't read the record .*jsonl.{suffix}"):
        read(path)


def test_a_folders_files_come_in_the_order_of_their_numbers_without_the_sinks_marks(tmp_path):
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1/part-9.json.gz").write_bytes(gzip.compress(b"\n".join(LINES[:7])))
    (tmp_path / "day=1/part-10.json").write_bytes(b"\r\n".join(LINES[7:30]))
    saved(tmp_path / "day=2.json", LINES[30:])
    for mark in ("_SUCCESS", "day=1/.part-10.json.crc"):
        (tmp_path / mark).write_text("done")
    with source(tmp_path) as record:
        assert list(record.lines()) == list(enumerate(LINES, 1))
    assert read(tmp_path / "day=1", tmp_path / "day=2.json") == LINES


def test_a_subfolder_that_can_not_be_read_is_not_left_out(tmp_path, monkeypatch):
    saved(tmp_path / "day=1.json", LINES[:30])
    (tmp_path / "day=2").mkdir()
    saved(tmp_path / "day=2/part-1.json", LINES[30:])
    scandir = os.scandir

    def denying(path):  # The tests may run as root, whom no mode keeps out.
        if str(path).endswith("day=2"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", denying)
    with pytest.raises(CannotRun, match="Permission denied"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", [*CODECS, "zip"])
def test_plain_events_under_a_compressed_name_are_read_as_0_2_0_wrote_them(tmp_path, site, suffix):
    (path := tmp_path / f"events.jsonl.{suffix}").write_bytes(WHOLE)
    assert read(path) == read(f"{site}/{path.name}") == LINES


def test_a_url_is_read_and_its_signature_is_in_no_error(tmp_path, site):
    (tmp_path / "events.jsonl.gz").write_bytes(gzip.compress(WHOLE))
    assert read(f"{site}/events.jsonl.gz?signature=secret") == LINES
    with pytest.raises(CannotRun, match=r"other\.jsonl: HTTP status 404\.$"):
        read(f"{site}/other.jsonl?signature=secret")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("stored.jsonl.gz", gzip.compress(WHOLE)),
        ("joined.jsonl.gz", gzip.compress(WHOLE[:999]) + gzip.compress(WHOLE[999:])),
        ("packed-again.jsonl.gz", gzip.compress(gzip.compress(WHOLE))),
        ("packed-again.jsonl.zst", gzip.compress(bytes(cramjam.zstd.compress(WHOLE)))),
        ("plain.jsonl", gzip.compress(WHOLE)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_body_with_content_encoding_is_read_and_one_that_is_cut_is_an_error(tmp_path, name, body):
    with serving(tmp_path, SayingGzip) as site:
        (tmp_path / name).write_bytes(body)
        assert read(f"{site}/{name}") == LINES
        (tmp_path / name).write_bytes(body[:-20])
        with pytest.raises(CannotRun, match="ended before"):
            read(f"{site}/{name}")


@pytest.mark.parametrize("name", ["events.jsonl", "events.jsonl.gz?signature=a%2Fb"])
def test_a_url_may_have_an_ipv6_address(tmp_path, name):
    (tmp_path / "events.jsonl").write_bytes(WHOLE)
    (tmp_path / "events.jsonl.gz").write_bytes(gzip.compress(WHOLE))
    with serving(tmp_path, host="::1") as site:
        assert read(f"{site}/{name}") == LINES
        assert read_start(f"{site}/events.jsonl", 9) == WHOLE[:9]


def test_a_download_may_be_slow_but_a_silence_ends_it_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("blackjack.common.storage.SILENCE_SECONDS", 1)
    assert locate("http://127.0.0.1/")[0].client_kwargs["timeout"].total is None
    (tmp_path / "events.jsonl").write_bytes(WHOLE)
    with serving(tmp_path, FallingSilent) as site, pytest.raises(CannotRun, match="in time"):
        read(f"{site}/events.jsonl")


@pytest.mark.parametrize("suffix", CODECS)
def test_an_endless_line_stops_the_reading_at_once(tmp_path, suffix):
    packed = bytes(CODECS[suffix].compress(LINES[0] + b"\n" + b"x" * 3_000_000))
    (path := tmp_path / f"events.jsonl.{suffix}").write_bytes(packed + packed[:20])  # A torn end.
    with source(path) as record:
        lines = record.lines()
        assert next(lines) == (1, LINES[0])
        with pytest.raises(CannotRun, match="line 2 is over 65,536 bytes"):
            next(lines)


def test_a_record_on_one_long_line_is_told_what_it_is(tmp_path):
    with pytest.raises(CannotRun, match=r"line 1 is over .* is one JSON array"):
        read(saved(tmp_path / "array.json", [b"[%b]" % b",".join(LINES * 9)]))
    with pytest.raises(CannotRun, match="line 1 is over"):
        read("/dev/zero")


def test_a_zip_of_several_files_is_never_read_as_its_first(tmp_path):
    with ZipFile(path := tmp_path / "events.zip", "w") as zipped:
        zipped.writestr("1.jsonl", b"\n".join(LINES[:7]))
        zipped.writestr("2.jsonl", b"\n".join(LINES[7:]))
    with pytest.raises(CannotRun, match="must hold one file"):
        read(path)


def test_what_is_not_there_is_named(tmp_path):
    for name, cause in {
        tmp_path: "holds no file",
        tmp_path / "absent": "absent: No such file",
        "ftp://127.0.0.1/events": "a URL begins with",
    }.items():
        with pytest.raises(CannotRun, match=cause):
            read(name)


def test_a_record_after_an_archive_gives_each_event_once_but_keeps_a_forged_repeat(tmp_path):
    archived(LINES[: commands_end(LINES, 40)], folder := tmp_path / "archive")
    assert read(saved(tmp_path / "later.jsonl", LINES[20:]), archive=folder) == LINES
    other = play_record(seed=2).lines
    assert len(read(saved(tmp_path / "other.jsonl", other), archive=folder)) > len(other)


def test_a_followed_file_gives_a_whole_last_line_that_has_no_line_feed(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_bytes(LINES[0] + b"\n" + LINES[1][:-1])
    with source(path) as record, path.open("ab", buffering=0) as file:
        batches = record.batches(follow=True)
        assert [line for batch in takewhile(bool, batches) for _, line in batch] == LINES[:1]
        file.write(b"}")
        assert [line for batch in takewhile(bool, batches) for _, line in batch] == LINES[1:2]


def test_a_followed_archive_gives_its_new_segments(tmp_path, monkeypatch):
    monkeypatch.setattr("blackjack.record.source.REFRESH_SECONDS", 0.2)
    archived(LINES[: (half := commands_end(LINES, 40))], tmp_path)
    with source(tmp_path) as record:
        batches = record.batches(follow=True)
        assert [line for batch in takewhile(bool, batches) for _, line in batch] == LINES[:half]
        archived(LINES, tmp_path)
        assert [line for batch in takewhile(bool, batches) for _, line in batch] == LINES[half:]
