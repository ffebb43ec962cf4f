"""What names players is closed to other users, even under a umask that closes nothing."""

import os
import stat

import pytest

from blackjack.serve.runtime.journal import Journal
from tests.notary.signing import signed
from tests.support.forger import golden_lines
from tests.support.tools import blackjack


@pytest.fixture(autouse=True)
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def others_may_read(path):
    return bool(path.stat().st_mode & stat.S_IROTH)


def test_a_journal_is_closed_to_others(tmp_path):
    with Journal(tmp_path / "events.jsonl") as journal:
        assert not others_may_read(journal.path)


@pytest.mark.long
def test_the_demos_record_is_closed_to_others(tmp_path):
    record = tmp_path / "events.jsonl"
    assert blackjack("demo", "--embedded", "--record", record, cwd=tmp_path).returncode == 0
    assert not others_may_read(record)


def test_the_signed_log_stays_public(tmp_path):
    log = signed(tmp_path, golden_lines()).log
    assert all(others_may_read(path) for path in (log, *log.rglob("*")))
