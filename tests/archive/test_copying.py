"""A copy of an archive gets its bookmarks, but only once it has the events that they point to."""

import pytest

from blackjack.archive import writer
from blackjack.archive.writer import ArchiveWriter
from blackjack.record.archive.reader import Archive
from blackjack.record.continuity import Bookmark, Fork
from blackjack.record.follower.projection import EventBatch
from tests.support.archives import commands_end, feed, lines_in, with_small_segments
from tests.support.modern_crowd import ModernCrowd
from tests.support.records import play_record
from tests.support.tools import blackjack

LINES = play_record(kind=ModernCrowd, rounds=6).lines
HALF = commands_end(LINES, len(LINES) // 2)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    with_small_segments(monkeypatch)
    monkeypatch.chdir(tmp_path)


def from_a_topic(lines, url):
    written = feed(ArchiveWriter(url), lines)
    written.take(EventBatch([], {}, {0: Bookmark(len(lines), "0" * 64, 1)}))
    written.finish()
    return Archive(url)


def test_the_command_copies_the_bookmarks_each_time(tmp_path):
    for lines in (LINES[:HALF], LINES):
        original = from_a_topic(lines, "a")
        assert blackjack("archive", "write", "a", "--to", "b", cwd=tmp_path).returncode == 0
        assert (Archive("b").bookmarks, lines_in("b")) == (original.bookmarks, lines)


def test_a_copy_that_stops_early_gets_them_only_when_it_is_run_again():
    original = from_a_topic(LINES, "a")
    feed(ArchiveWriter("b", copy_of=original), LINES[:HALF]).finish()
    assert Archive("b").bookmarks == {}
    feed(ArchiveWriter("b", copy_of=original), LINES).finish()
    assert Archive("b").bookmarks == original.bookmarks


def test_a_copy_of_a_growing_archive_gets_the_latest_whose_events_it_has(monkeypatch):
    monkeypatch.setattr(writer, "COPY_SECONDS", 0)
    first = from_a_topic(LINES[:HALF], "a").bookmarks
    copy = ArchiveWriter("b", flush_seconds=0, copy_of=Archive("a"))
    second = from_a_topic(LINES, "a").bookmarks
    for end, bookmarks in ((commands_end(LINES, HALF + 30), first), (len(LINES), second)):
        feed(copy, LINES[:end]).tick()
        copy.tick()
        assert Archive("b").bookmarks == bookmarks


def test_an_archive_that_is_further_on_keeps_its_own():
    older, own = from_a_topic(LINES[:HALF], "a"), from_a_topic(LINES, "b").bookmarks
    feed(ArchiveWriter("b", copy_of=older), LINES[:HALF]).finish()
    assert Archive("b").bookmarks == own


def test_an_archive_of_another_history_gets_none():
    original = from_a_topic(LINES[:HALF], "a")
    feed(ArchiveWriter("b"), play_record(seed=2, kind=ModernCrowd, rounds=9).lines).finish()
    copy = ArchiveWriter("b", copy_of=original)
    with pytest.raises(Fork):
        feed(copy, LINES[:HALF])
    copy.finish()
    assert Archive("b").bookmarks == {}
