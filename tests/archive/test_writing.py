"""Every event comes back byte for byte, whatever befalls the writer or the files."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from random import Random

import cramjam
import pytest

from blackjack.archive import store
from blackjack.archive.entries import Entries
from blackjack.archive.store import Store
from blackjack.archive.writer import ArchiveWriter
from blackjack.common.errors import CannotRun
from blackjack.record.archive.manifest import pack_index
from blackjack.record.archive.reader import Archive
from blackjack.record.continuity import Bookmark, Fork, Gap
from tests.support.archives import (
    archived,
    commands_end,
    feed,
    lines_in,
    saved,
    with_small_segments,
)
from tests.support.modern_crowd import ModernCrowd
from tests.support.nobody import nobody  # noqa: F401
from tests.support.records import play_record
from tests.support.tools import DATA, ROOT, blackjack, clean_environment

LINES = play_record(kind=ModernCrowd, rounds=6).lines
HALF = commands_end(LINES, len(LINES) // 2)
GOLDEN = (DATA / "golden-v1.jsonl").read_bytes().splitlines()


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    with_small_segments(monkeypatch)


def test_it_adds_only_what_is_new_and_gives_back_every_byte_in_order(url):
    archived(LINES[:HALF], url)
    archive = archived(LINES, url)
    assert archive.manifest.volumes and lines_in(url) == LINES
    assert archived(LINES, url).manifest == archived(LINES[:HALF], url).manifest == archive.manifest
    last = {json.loads(line)["table"]: sha256(line).hexdigest() for line in LINES}
    assert {table: head.hash for table, head in archive.heads().items()} == last


def test_it_knows_each_tables_last_seq_whether_stored_or_held(tmp_path, monkeypatch):
    archived(LINES[:HALF], tmp_path)
    with_small_segments(monkeypatch, 10**9)
    writer = feed(ArchiveWriter(str(tmp_path)), LINES[: (most := commands_end(LINES, HALF + 2))])
    assert writer.added == 0
    last = {event["table"]: event["seq"] for event in map(json.loads, LINES[:most])}
    assert sorted(writer.known_seqs()) == sorted(last.items())


def test_the_commands_write_and_read_one(url, tmp_path):
    record = saved(tmp_path / "events.jsonl", LINES)
    done = blackjack("archive", "write", record, "--to", url)
    assert f"Added {len(LINES):,} events" in done.stdout.decode(), done.stderr
    assert b"a new one was begun" in done.stdout
    assert b"begun" not in blackjack("archive", "write", record, "--to", url).stdout
    assert blackjack("audit", "export", url).stdout == record.read_bytes()
    assert b"PASS" in blackjack("audit", "verify", url).stdout


def test_the_first_version_still_opens():
    assert lines_in(DATA / "golden-archive-1") == GOLDEN


def test_the_first_versions_indexes_are_written_as_they_were():
    archive = Archive(str(DATA / "golden-archive-1"))
    for part in [*archive.manifest.volumes, *archive.segments()]:
        stored = archive.read("indexes", part.number, part.index)
        assert pack_index(Entries(archive.index_of(part).items()).items()) == stored


def test_the_manuals_own_reader_reads_it(tmp_path):
    archived(LINES, tmp_path / "archive")
    script = (
        (ROOT / "docs/archive-format.md")
        .read_text()
        .partition("```python\n")[2]
        .partition("```")[0]
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "archive"], capture_output=True)
    assert done.stdout.splitlines() == LINES, done.stderr


def test_a_later_releases_events_and_a_prev_in_meta_are_kept_as_they_are(tmp_path):
    lines, prev = [], "0" * 64
    for seq in (1, 2, 3):
        event = {"a": {"prev": ""}, "end": True, "meta": {"prev": prev}, "prev": prev, "seq": seq}
        event |= {"table": "t\n\x00é", "time": 5, "type": "jackpot", "v": 2}
        lines.append(json.dumps(event, separators=(",", ":"), ensure_ascii=False).encode())
        prev = sha256(lines[-1]).hexdigest()
    archived(lines, tmp_path / "archive")
    assert lines_in(tmp_path / "archive") == lines


def test_a_gap_or_a_fork_adds_nothing_after_it(tmp_path):
    url = str(tmp_path / "archive")
    archived(LINES[:HALF], url)
    other = play_record(seed=2, kind=ModernCrowd, rounds=6).lines
    for lines, error in ((LINES[-1:], Gap), (other, Fork), (other[:40], Fork)):
        writer = ArchiveWriter(url)
        with pytest.raises(error):
            feed(writer, lines)
        writer.finish()
        assert lines_in(url) == LINES[:HALF]


def test_each_damaged_or_missing_file_is_named_and_never_read_as_less(tmp_path):
    archived(LINES, folder := tmp_path / "archive")
    files = [path for path in folder.rglob("*.json*") if "indexes" not in path.parts]
    assert len(files) > 10
    for path in files:
        whole = path.read_bytes()
        middle = whole.index(b'"events": ') + 10 if path.suffix == ".json" else len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for damaged in (flipped, whole[:middle], b"", None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            with pytest.raises(CannotRun, match=path.name):
                lines_in(folder)
        path.write_bytes(whole)


def test_an_archive_without_its_manifest_is_neither_read_nor_begun_again(tmp_path):
    archived(LINES, folder := tmp_path / "archive")
    (folder / "manifest.json").unlink()
    for command in (["audit", "verify"], ["archive", "write", DATA / "golden-v1.jsonl", "--to"]):
        done = blackjack(*command, folder)
        assert (done.returncode, b"manifest.json" in done.stderr) == (2, True)


def test_a_later_format_and_a_folder_of_other_things_are_refused(tmp_path):
    archived(LINES[:HALF], folder := tmp_path / "archive")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"v": 1', '"v": 2'))
    with pytest.raises(CannotRun, match="upgrade blackjack"):
        ArchiveWriter(str(folder))
    with pytest.raises(CannotRun, match="neither empty nor an archive"):
        ArchiveWriter(str(tmp_path))


@pytest.mark.parametrize("where", ["store", "codec"])
def test_a_segment_that_reads_back_otherwise_does_not_count(tmp_path, monkeypatch, where):
    url, put, compress = str(tmp_path / "archive"), Store.put, cramjam.zstd.compress
    if where == "store":
        monkeypatch.setattr(Store, "put", lambda self, name, data: put(self, name, data[:-1]))
    else:
        spoil = lambda data, level: compress(data.replace(b"EUR", b"USD"), level)  # noqa: E731
        monkeypatch.setattr(cramjam.zstd, "compress", spoil)
    with pytest.raises(CannotRun, match="000000001-" if where == "store" else "did not decompress"):
        archived(LINES, url)
    assert lines_in(url) == []


@pytest.mark.parametrize("seed", range(3))
def test_two_writers_at_once_store_each_event_once(url, seed):
    chance, writers, done = Random(seed), [ArchiveWriter(url), ArchiveWriter(url)], [0, 0]
    while min(done) < len(LINES):
        one = chance.randrange(2)
        end = commands_end(LINES, min(len(LINES), done[one] + chance.randint(1, 90)))
        feed(writers[one], LINES[done[one] : end])
        done[one] = end
    for each in writers:
        each.finish()
    assert lines_in(url) == LINES


def test_a_writer_with_another_history_cannot_replace_the_first(url):
    late = ArchiveWriter(url)
    archived(LINES, url)
    with pytest.raises(Fork):
        feed(late, play_record(seed=2, kind=ModernCrowd).lines)
    late.finish()
    assert lines_in(url) == LINES


def test_a_manifest_that_was_put_back_to_an_older_one_stops_the_writer(tmp_path):
    manifest = (folder := tmp_path / "archive") / "manifest.json"
    archived(LINES[:HALF], folder)
    older, most = manifest.read_bytes(), commands_end(LINES, HALF + 20)
    (writer := feed(ArchiveWriter(str(folder)), LINES[:most])).finish()
    manifest.write_bytes(older)
    with pytest.raises(CannotRun, match="replaced by an older one"):
        feed(writer, LINES)
    writer.finish()
    assert manifest.read_bytes() == older


def test_two_workers_that_read_one_table_store_each_event_once(tmp_path):
    writer = ArchiveWriter(str(tmp_path))
    first, second = writer.new_worker(writer), writer.new_worker(writer)
    feed(second, LINES[:HALF])
    for worker in (first, second):
        feed(worker, LINES).finish()
    assert lines_in(tmp_path) == LINES


def test_after_the_manifest_went_back_no_other_workers_bookmark_is_stored(tmp_path):
    writer = ArchiveWriter(str(tmp_path))
    empty = (manifest := tmp_path / "manifest.json").read_bytes()
    feed(writer, LINES[:HALF]).finish()
    manifest.write_bytes(empty)
    for _ in range(2):
        with pytest.raises(CannotRun, match="replaced by an older one"):
            writer.append(None, {0: Bookmark(HALF, "0" * 64, 1)})
    assert manifest.read_bytes() == empty


def test_a_lock_that_is_never_given_back_is_not_waited_for_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CALL_SECONDS_MAX", 0.1)
    fcntl.flock(lock := os.open(tmp_path, os.O_RDONLY), fcntl.LOCK_EX)
    with pytest.raises(CannotRun, match="kept the folder locked"):
        ArchiveWriter(str(tmp_path))
    os.close(lock)


def test_a_folder_and_all_in_it_are_closed_to_other_users(tmp_path):
    before = os.umask(0)
    try:
        archived(LINES, tmp_path / "backups" / "archive")
    finally:
        os.umask(before)
    made = list(tmp_path.rglob("*"))
    assert len(made) > 10 and not [path for path in made if path.stat().st_mode & 0o007]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["evnts.jsonl", "--to", "new"], "evnts.jsonl: No such file"),
        (["", "--to", "new"], "name is empty"),
        (["events.jsonl", "--to", ""], "name is empty"),
        (["events.jsonl", "--to", "s3:/casino/events"], "is neither"),
        (["events.jsonl", "--to", "new", "--archive", "odl"], "archive odl: No such file"),
        (["old", "--to", "./old/"], "onto itself"),
        (["events.jsonl", "--to", "new", "--flush-seconds", 5], "no effect without --follow"),
        (["events.jsonl", "--to", "new", "--topic-prefix", "x"], "--topic-prefix has no effect"),
    ],
)
def test_a_mistyped_name_or_an_idle_flag_is_refused_and_nothing_is_made(
    tmp_path, nobody, words, cause
):
    archived(LINES[:HALF], tmp_path / "old")
    saved(tmp_path / "events.jsonl", LINES)
    done = blackjack("archive", "write", *words, cwd=tmp_path, BLACKJACK_KAFKA_BOOTSTRAP=nobody)
    assert (done.returncode, cause in done.stderr.decode()) == (2, True), done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.jsonl", "old"]


_KILLED_AT_A_SYNC = """
import os, signal, sys
from blackjack.main import main
from blackjack.archive import writer
writer.SEGMENT_BYTES, writer.VOLUME_SEGMENTS = 6000, 2
left, sync = int(sys.argv.pop(1)), os.fsync
def fsync(descriptor):
    global left
    left -= 1
    sync(descriptor) if left else os.kill(os.getpid(), signal.SIGKILL)
os.fsync = fsync
main()
"""


@pytest.mark.long
def test_sigkill_at_any_step_loses_nothing(tmp_path):
    record, folder = saved(tmp_path / "events.jsonl", LINES), tmp_path / "archive"
    for step in [*range(1, 21), -1]:
        command = [sys.executable, "-c", _KILLED_AT_A_SYNC, str(step), "archive", "write", record]
        done = subprocess.run(
            [*command, "--to", folder], env=clean_environment(), cwd=tmp_path, capture_output=True
        )
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        if Path(folder, "manifest.json").exists():
            assert (kept := lines_in(folder)) == LINES[: len(kept)]
    assert kept == LINES
