"""Files that are written together are synced together, and none appears before it is durable."""

import errno
import os
import stat
import threading

import pytest

from blackjack.common.durable import write_together


def test_all_contents_are_synced_at_once_and_then_all_names(tmp_path, monkeypatch):
    files = {tmp_path / "new" / name: name.encode() for name in ("a/1", "a/2", "b/1", "b/2")}
    together, synced = threading.Barrier(4, timeout=60), []

    def fsync(descriptor):
        status = os.fstat(descriptor)
        assert {path.exists() for path in files} == {stat.S_ISDIR(status.st_mode)}
        together.wait()  # Syncs in turn would never get past this.
        synced.append(status.st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    write_together(files)
    assert {path: path.read_bytes() for path in files} == files
    assert sorted(synced) == sorted(each.stat().st_ino for each in (tmp_path, *tmp_path.rglob("*")))


def test_a_failed_sync_leaves_no_file(tmp_path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space left"):
        write_together({tmp_path / "a": b"1", tmp_path / "b": b"2"})
    assert list(tmp_path.iterdir()) == []
