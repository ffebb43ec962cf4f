"""The notary: whatever happens to it, no two trees that it signs disagree."""

import errno
import json
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from itertools import count, pairwise

import pytest

from blackjack.common.errors import CannotRun
from blackjack.notary import entry_maker
from blackjack.notary import folder as folder_module
from blackjack.notary.key import SigningKey, create_signing_key, load_signing_key
from blackjack.notary.metrics import NotaryMetrics
from blackjack.notary.signed_log.reader import SignedLog
from blackjack.notary.state import State
from blackjack_contracts.receipts.notes import Note, VerifierKey
from tests.notary.signing import KEY, SECRET, Signed, command_ends, feed, modern_lines, signed
from tests.support.forger import golden_events, golden_lines, rechained
from tests.support.records import play_record
from tests.support.saving import every_way
from tests.support.story import single_table
from tests.support.tools import blackjack

LINES = play_record(rounds=4).lines
ENDS = command_ends(LINES)
THIRD, TWO_THIRDS = (LINES[: ENDS[len(ENDS) * n // 3]] for n in (1, 2))
VERIFIER = VerifierKey.parse(KEY)


def rounds_in(site):
    return sorted(entry for entry in site.entries() if b'"round":' in entry)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def extends(site, note):
    return SignedLog(str(site.log), VERIFIER).extends(Note.parse(note).verified(VERIFIER))


@pytest.fixture(scope="module")
def every_round(tmp_path_factory):
    rounds = rounds_in(signed(tmp_path_factory.mktemp("whole"), LINES))
    assert len(rounds) == sum(b'"round_ended"' in line for line in LINES) == 8
    return rounds


@pytest.mark.long
def test_a_restart_after_any_command_gives_the_same_rounds(tmp_path, every_round):
    site = Signed(tmp_path)
    for end in ENDS:
        site.sign(LINES[:end])
    assert rounds_in(site) == every_round


@pytest.mark.parametrize("kept", [0, 1, 2])
def test_tables_that_leave_memory_in_mid_round_give_the_same_rounds(
    tmp_path, monkeypatch, every_round, kept
):
    monkeypatch.setattr(entry_maker, "TABLES_KEPT_MAX", kept)
    with (site := Signed(tmp_path)).notary() as notary:
        for start, end in pairwise([0, *ENDS[::5], len(LINES)]):
            feed(notary, LINES[start:end])
            notary.finish()
    assert rounds_in(site) == every_round
    assert len(set(site.entries())) == len(site.entries())
    with closing(State(site.state, VERIFIER)) as state:
        assert [len(state.held(table)) for table in ("roma", "solo")] == [1, 1]


@pytest.mark.parametrize("lines", [modern_lines, lambda: golden_lines("roma")])
def test_rounds_that_were_held_in_the_state_give_the_same_entries(tmp_path, monkeypatch, lines):
    """The state holds shortened events. Here each round is sealed from them alone."""
    whole = rounds_in(signed(tmp_path / "whole", lines()))
    monkeypatch.setattr(entry_maker, "TABLES_KEPT_MAX", 0)
    with (site := Signed(tmp_path / "held")).notary() as notary:
        worker = notary.new_worker(notary)
        for start, end in pairwise([0, *command_ends(lines())]):
            feed(worker, lines()[start:end])
            worker.finish()
        notary.finish()
    assert rounds_in(site) == whole != []


def test_changed_decks_survive_a_restart_in_mid_round(tmp_path):
    table, site = single_table().bet({"1": 100, "2": 100}).set_rules(decks=4), Signed(tmp_path)
    site.sign(table.lines).sign(table.void().lines).sign(table.void().lines)
    by_round = {each["round"]: each["decks"] for each in map(json.loads, rounds_in(site))}
    assert by_round == {1: 6, 2: 4}


def test_with_nothing_new_nothing_is_written(tmp_path):
    before = files_in((site := signed(tmp_path, LINES)).log)
    assert files_in(site.sign(LINES).log) == before


def test_an_open_round_is_covered_within_a_minute_and_an_idle_casino_waits_for_nothing(
    tmp_path, monkeypatch
):
    now = [1000.0]
    for clock in ("time", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: now[0])

    def after(seconds):
        now[0] += seconds
        notary.tick()
        return [family.samples[0].value for family in NotaryMetrics(notary).collect()]

    table = single_table()
    with (site := Signed(tmp_path)).notary() as notary:
        feed(notary, table.lines)
        assert after(30) == [0, 30, 30]
        feed(notary, table.show().lines)
        assert after(29) == [1, 0, 0]
        assert after(86_400) == [1, 86_400, 0]
        feed(notary, table.void().lines)
        assert after(1) == [2, 0, 1]
    assert [json.loads(entry)["seq"] for entry in site.entries()] == [3, 4]


def test_a_full_disk_at_any_write_loses_nothing_and_forks_nothing(
    tmp_path, monkeypatch, every_round
):
    """Each signature is kept as it is made, as if it had been published at once."""
    signatures, sign, fsync, commit = [], SigningKey.sign, os.fsync, State.commit
    left = [-1]

    def failing(real, error):
        def call(*arguments):
            left[0] -= 1
            if left[0] == 0:
                raise error
            return real(*arguments)

        return call

    def spied(key, tree):
        signatures.append(bytes(note := sign(key, tree)))
        return note

    monkeypatch.setattr(SigningKey, "sign", spied)
    monkeypatch.setattr(os, "fsync", failing(fsync, OSError(errno.ENOSPC, "No space left")))
    monkeypatch.setattr(State, "commit", failing(commit, sqlite3.OperationalError("No space")))
    other_order = sorted(LINES, key=lambda line: json.loads(line)["table"], reverse=True)
    for step in count(1):
        signatures.clear()
        site = signed(tmp_path / str(step), THIRD)
        left[0] = step
        with suppress(CannotRun), site.notary() as notary:
            try:
                feed(notary, TWO_THIRDS)
                notary.tick()
            finally:
                notary.finish()
        has_failed, left[0] = left[0] <= 0, -1
        assert site.entries()  # What is published is whole, even now.
        assert rounds_in(site.sign(other_order)) == every_round
        assert all(extends(site, note) for note in signatures)
        if not has_failed:
            break
    assert step > 12


def test_a_second_notary_is_refused_on_the_same_log_and_on_the_same_state(tmp_path):
    first, second = Signed(tmp_path / "a"), Signed(tmp_path / "b")
    with first.notary():
        second.log = first.log
        with pytest.raises(CannotRun, match="Another notary is writing the log"):
            second.sign(LINES)
        second.log, second.state = tmp_path / "elsewhere", first.state
        with pytest.raises(CannotRun, match="Another notary is using the state"):
            second.sign(LINES)


def test_a_notary_that_no_lock_kept_out_is_noticed_before_anything_is_written(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(folder_module.fcntl, "flock", lambda *_: None)
    first, second = signed(tmp_path / "a", THIRD), Signed(tmp_path / "b")
    second.log = first.log
    with first.notary() as notary:
        before = files_in(second.sign(LINES).log)
        feed(notary, TWO_THIRDS)
        with pytest.raises(CannotRun, match="changed by another notary"):
            notary.finish()
    assert files_in(first.log) == before
    with pytest.raises(CannotRun, match="could fork it"):
        first.sign(LINES)


@pytest.mark.parametrize("state", ["older", "lost"])
def test_its_state_is_rebuilt_from_the_record_and_the_log(tmp_path, every_round, state):
    older = (site := signed(tmp_path, THIRD)).state.read_bytes()
    note = site.sign(TWO_THIRDS).checkpoint.read_bytes()
    site.state.write_bytes(older if state == "older" else b"")
    assert site.sign(THIRD).sign(TWO_THIRDS).checkpoint.read_bytes() == note
    assert rounds_in(site.sign(LINES)) == every_round
    assert extends(site, note)


@pytest.mark.parametrize("keeps_its_state", [True, False])
def test_another_history_of_a_signed_table_is_refused(tmp_path, keeps_its_state):
    site = signed(tmp_path, golden_lines("roma")[:99])
    before, events = files_in(site.log), golden_events("roma")
    events[2]["time"] += 1
    if not keeps_its_state:
        site.state.unlink()
    with pytest.raises(CannotRun, match="fork in the table 'roma'"):
        site.sign(rechained(events))
    assert files_in(site.log) == before


@pytest.mark.parametrize("shown_by", ["its state", "later tiles", "the published checkpoint"])
def test_an_older_copy_is_refused_wherever_the_later_checkpoint_shows(tmp_path, shown_by):
    old = signed(tmp_path / "old", THIRD)
    shutil.copytree(old.folder, tmp_path / "new")
    new = signed(tmp_path / "new", TWO_THIRDS).sign(LINES)
    published = str(new.checkpoint) if shown_by == "the published checkpoint" else None
    if shown_by == "its state":
        old.state = new.state
    elif shown_by == "later tiles":
        shutil.copytree(new.log / "tile", old.log / "tile", dirs_exist_ok=True)
    before = files_in(old.log)
    with pytest.raises(CannotRun, match="could fork it, so nothing was"), old.notary(published):
        pass
    assert files_in(old.log) == before
    shutil.copytree(new.log, old.log, dirs_exist_ok=True)
    with old.notary(published) as notary:
        assert notary.folder.tree.size == len(new.entries())


def test_a_key_that_has_signed_does_not_begin_another_log(tmp_path):
    site = signed(tmp_path, THIRD).sign(LINES)
    site.log = tmp_path / "mistyped"
    with pytest.raises(CannotRun, match="could fork it"):
        site.sign(LINES)
    assert files_in(site.log) == {}


@pytest.mark.parametrize("name", ["checkpoint", "tile/0/000.p/*", "tile/entries/000.p/*"])
def test_a_damaged_log_is_not_signed_further(tmp_path, name):
    (path,) = (site := signed(tmp_path, THIRD)).log.glob(name)
    data = bytearray(path.read_bytes())
    data[30] ^= 2
    path.write_bytes(data)
    with pytest.raises(CannotRun, match="is damaged"):
        site.sign(LINES)


def test_a_state_of_another_key_a_later_release_or_no_database_is_refused(tmp_path):
    site = signed(tmp_path, THIRD)
    with pytest.raises(CannotRun, match="another key's"):
        State(site.state, SigningKey("b.example", bytes(32)).verifier)
    with closing(sqlite3.connect(site.state)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(CannotRun, match="upgrade blackjack"):
        site.sign(LINES)
    site.state = site.key_file
    with pytest.raises(CannotRun, match="not a database"):
        site.sign(LINES)
    assert site.key_file.read_text() == SECRET + "\n"


@every_way
def test_the_signing_key_reads_however_it_was_saved(tmp_path, save):
    (tmp_path / "key").write_bytes(save(SECRET + "\n"))
    assert str(load_signing_key(tmp_path / "key").verifier) == KEY


def test_a_key_is_never_replaced_misread_or_made_for_a_bad_origin(tmp_path):
    (path := tmp_path / "key").write_text(SECRET.replace("R4f", "R4g"))
    with pytest.raises(CannotRun, match="exists"):
        create_signing_key(path, "a.example")
    with pytest.raises(CannotRun, match="is damaged"):
        load_signing_key(path)
    for origin in ("", "a b", "a+b", "a\nb", "-", "x" * 129):
        with pytest.raises(CannotRun, match="An origin is like"):
            create_signing_key(tmp_path / "new", origin)


@pytest.mark.long
def test_no_secret_may_be_in_the_public_folder(tmp_path):
    key_file = Signed(tmp_path).key_file
    done = blackjack(
        "notary", "run", "golden-v1.jsonl", "--signing-key", key_file, "--log", tmp_path
    )
    assert (done.returncode, b"Keep them apart" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [key_file]


def test_two_workers_that_read_one_table_get_nothing_signed(tmp_path):
    with (site := signed(tmp_path, THIRD)).notary() as notary:
        before = files_in(site.log)
        first, second = notary.new_worker(notary), notary.new_worker(notary)
        for worker in (first, second):
            feed(worker, LINES)
        first.finish()
        with pytest.raises(CannotRun, match="Two workers have read events of one table"):
            second.finish()
        notary.finish()
    assert files_in(site.log) == before
