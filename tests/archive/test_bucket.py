"""An archive in a real bucket, behind a proxy that gives it the faults of other stores."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from blackjack.archive.store import open_store
from blackjack.archive.writer import ArchiveWriter
from blackjack.common.errors import CannotRun
from blackjack.common.storage import locate
from blackjack.record.archive import location
from blackjack.record.archive.reader import Archive, is_archive
from tests.support.archives import archived, commands_end, feed, lines_in, with_small_segments
from tests.support.s3 import BUCKET, HANG, LOSE_THE_ANSWER
from tests.support.tools import DATA, blackjack

pytestmark = pytest.mark.long

RECORD = DATA / "golden-v1.jsonl"
LINES = RECORD.read_bytes().splitlines()
HALF = commands_end(LINES, len(LINES) // 2)


def ignoring(header):
    return lambda request: request.headers.pop(header, None) and None


def wanting_no_quotes(request):
    if etag := request.headers.get("if-match"):
        request.headers["if-match"] = f'"{etag}"'
        return 412 if '"' in etag else None
    return None


def puts_the_manifest(request):
    return request.puts_the_manifest


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (ignoring("if-match"), "ignores If-Match"),
        (ignoring("if-none-match"), "ignores If-None-Match"),
        (lambda request: 412 if "if-match" in request.headers else None, "even with the right"),
        (lambda request: 501 if "if-none-match" in request.headers else None, "does not support"),
    ],
)
def test_a_store_without_both_conditions_is_refused(bucket, proxy, fault, words):
    archived(LINES[:HALF], old := f"{bucket}/old")
    proxy.fault = fault
    for url in (old, f"{bucket}/new"):
        with pytest.raises(CannotRun, match=words):
            ArchiveWriter(url)
    assert lines_in(old) == LINES[:HALF] and not is_archive(f"{bucket}/new")


@pytest.mark.parametrize("habit", [lambda request: None, wanting_no_quotes])
def test_the_bucket_refuses_a_writer_that_is_overtaken_at_the_last_moment(bucket, proxy, habit):
    def overtaken(request):
        if request.puts_the_manifest:
            proxy.fault = habit
            archived(LINES[:HALF], bucket)
        return habit(request)

    proxy.fault = habit
    store, empty = open_store(bucket), Archive(bucket).manifest_bytes
    assert not store.swap_manifest(None, b"a second beginning")
    proxy.fault = overtaken
    assert not store.swap_manifest(empty, b"stale")
    assert lines_in(bucket) == LINES[:HALF]


def test_writers_that_start_together_store_each_event_once(bucket, monkeypatch):
    with_small_segments(monkeypatch, 40_000)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(archived, [LINES] * 3, [bucket] * 3))
    assert lines_in(bucket) == LINES


@pytest.mark.parametrize(("fault", "times"), [(409, 3), (503, 5), (LOSE_THE_ANSWER, 1), (HANG, 1)])
def test_a_write_that_fails_is_tried_again_and_counted_once(
    bucket, proxy, monkeypatch, fault, times
):
    writer = feed(ArchiveWriter(bucket), LINES)
    monkeypatch.setattr(location, "CALL_SECONDS_MAX", 3)
    proxy.fail(fault, times, when=puts_the_manifest)
    writer.finish()
    assert (writer.added, proxy.faults, lines_in(bucket)) == (len(LINES), times, LINES)


def test_a_writer_that_follows_outlasts_an_outage_and_takes_no_more_meanwhile(
    bucket, proxy, monkeypatch
):
    with_small_segments(monkeypatch, 40_000)
    monkeypatch.setattr(location, "PATIENCE_SECONDS", 0)
    writer = ArchiveWriter(bucket, flush_seconds=1)
    proxy.fail(503)
    feeding = threading.Thread(target=lambda: feed(writer, LINES).finish(), daemon=True)
    feeding.start()
    while "HTTP status 503" not in (writer.why_not_ready() or "") or proxy.faults < 6:
        assert feeding.is_alive()
        time.sleep(0.05)
    proxy.heal()
    feeding.join()
    assert (writer.why_not_ready(), lines_in(bucket)) == (None, LINES)


@pytest.mark.parametrize(("fault", "words"), [(503, "Unavailable"), (HANG, "answer in time")])
def test_any_other_run_gives_up_in_the_end(bucket, proxy, monkeypatch, fault, words):
    monkeypatch.setattr(location, "PATIENCE_SECONDS", 0.5)
    writer = feed(ArchiveWriter(bucket), LINES)
    monkeypatch.setattr(location, "CALL_SECONDS_MAX", 1 if fault == HANG else 60)
    proxy.fail(fault)
    for work in (writer.finish, lambda: Archive(bucket)):
        with pytest.raises(CannotRun, match=words):
            work()


@pytest.mark.parametrize("status", [403, 503])
def test_an_error_is_never_taken_for_an_empty_place(bucket, proxy, monkeypatch, status):
    monkeypatch.setattr(location, "PATIENCE_SECONDS", 0)
    archived(LINES, bucket)
    proxy.fault = lambda request: None if request.method == "PUT" else status
    for look in (ArchiveWriter, is_archive):
        with pytest.raises(CannotRun, match="Can't"):
            look(bucket)
    proxy.heal()
    assert lines_in(bucket) == LINES


def test_a_login_that_may_not_list_reads_archives_and_files_and_hears_of_missing_ones(
    bucket, proxy
):
    archived(LINES, f"{bucket}/archive")
    store, root = locate(bucket)
    store.pipe_file(f"{root}/events.jsonl", RECORD.read_bytes())
    there = {f"/{path}" for path in store.find(root)}
    proxy.fail(403, when=lambda request: request.path not in there)
    for name in ("archive", "events.jsonl"):
        assert blackjack("audit", "export", f"{bucket}/{name}").stdout == RECORD.read_bytes()
    assert blackjack("audit", "verify", f"{bucket}/achive").returncode == 2
    with pytest.raises(CannotRun, match="also says this of a missing file"):
        Archive(f"{bucket}/achive")


def test_a_mistyped_bucket_is_not_made(bucket):
    with pytest.raises(CannotRun, match="does not exist"):
        ArchiveWriter(bucket.replace(BUCKET, "casnio"))
