"""Opening a journal: half a command is cut off, and anything else wrong is left for a person."""

import fcntl
import itertools
import os

import pytest

from blackjack.common.errors import CannotRun
from blackjack.serve.runtime.house import House
from blackjack.serve.runtime.journal import Journal
from blackjack.serve.runtime.keys import Keyring
from tests.support.records import play_record
from tests.support.saving import WAYS
from tests.support.story import KEY

PLAYED = play_record(modes={"solo": "single"}, rounds=1)
WHOLE = b"".join(line + b"\n" for line in PLAYED.lines)


def reopened(path, content):
    path.write_bytes(content)
    with Journal(path) as journal:
        return House(Keyring(KEY), journal).tables.by_id


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.jsonl"


def test_a_journal_torn_anywhere_keeps_exactly_its_whole_commands(path):
    line_ends = list(itertools.accumulate(len(line) + 1 for line in PLAYED.lines))
    ends = [at for at, event in zip(line_ends, PLAYED.events, strict=True) if event.get("end")]
    near_line_ends = [at + step for at in line_ends for step in (-2, -1, 0, 1)]
    for size in (1, 2, *range(3, len(WHOLE), 97), *near_line_ends):
        reopened(path, WHOLE[:size])
        kept = max([at for at in ends if at - 1 <= size], default=0)
        assert path.read_bytes() == WHOLE[:kept], size


@pytest.mark.parametrize("zeros", [1, 4096, 200_000])
@pytest.mark.parametrize("begun", [b"", b'{"cause":"x'])
def test_the_zeros_that_a_power_cut_leaves_are_cut_off(path, begun, zeros):
    assert reopened(path, WHOLE + begun + bytes(zeros)) == PLAYED.house.tables.by_id
    assert path.read_bytes() == WHOLE


@pytest.mark.parametrize("way", ["bom", "crlf", "cr", "blank lines", "no last line end"])
def test_a_journal_that_an_editor_saved_opens_whole(path, way):
    assert reopened(path, WAYS[way](WHOLE.decode())) == PLAYED.house.tables.by_id


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (WHOLE.replace(PLAYED.lines[3] + b"\n", b""), "at line .*, seq 5 .* does not follow 3"),
        (WHOLE.replace(b'"EUR"', b'"USD"', 1), "line 2, .*seq 2 .* does not follow 1"),
        (WHOLE.replace(PLAYED.lines[3], b"oops"), "line 4, it is not an event"),
        (WAYS["powershell"](WHOLE.decode()), "line 1, it is UTF-16"),
        (b'{"type":"show_table","id":"1","table":"t"}', "line 1, it is not an event"),
        (b"my notes", "line 1, it is not an event"),
    ],
    ids=["gap", "edit", "junk", "utf-16", "commands", "another file"],
)
def test_any_other_damage_is_named_and_the_file_is_left_alone(path, content, named):
    with pytest.raises(CannotRun, match=named):
        reopened(path, content)
    assert path.read_bytes() == content


def test_events_are_synced_before_they_are_handed_out(path, monkeypatch):
    synced = []
    with Journal(path) as journal:
        house = House(Keyring(KEY), journal)
        monkeypatch.setattr(os, "fsync", lambda _: synced.append(path.read_bytes()))
        house.take(b'{"type":"open_table","id":"o","table":"t","mode":"live","currency":"EUR"}')
        assert [house.commit()] == synced


def test_where_fsync_stops_at_the_drives_cache_the_journal_asks_for_more(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)  # As on macOS.
    monkeypatch.setattr(fcntl, "fcntl", lambda _, operation: asked.append(operation))
    with Journal(tmp_path / "events.jsonl") as journal:
        journal.append(b"\n")
    assert asked == [51, 51]  # The folder, and the file.
